// Graphs: the work that one thread queues during a capture, to be queued at each launch.
#include <stdlib.h>

#include "standin.h"

enum { MOST_NODES = 16 };

typedef struct {
  size_t count;
  Work nodes[MOST_NODES];
} Graph;

static _Thread_local Graph *captured;

bool graph_captures(const Work *work) {
  if (captured && captured->count == MOST_NODES) abort();
  if (captured) captured->nodes[captured->count++] = *work;
  return captured != NULL;
}

DRIVER_API cuStreamBeginCapture_v2(CUstream stream, int mode) {
  TRACED("cuStreamBeginCapture_v2", NULL);
  captured = calloc(1, sizeof *captured);
  return captured ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

DRIVER_API cuStreamEndCapture(CUstream stream, Graph **graph) {
  TRACED("cuStreamEndCapture", NULL);
  *graph = captured;
  captured = NULL;
  return CUDA_SUCCESS;
}

DRIVER_API cuGraphInstantiateWithFlags(Graph **instance, Graph *graph, unsigned long long flags) {
  *instance = graph;
  return CUDA_SUCCESS;
}

DRIVER_API cuGraphLaunch(const Graph *graph, CUstream stream) {
  TRACED("cuGraphLaunch", NULL);
  for (size_t i = 0; i < graph->count; i++) {
    Work node = graph->nodes[i];
    node.stream = stream;
    work_submit(node);
  }
  return CUDA_SUCCESS;
}
