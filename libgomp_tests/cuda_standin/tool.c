// The driver's side of tools, and the error that a faulting kernel leaves behind.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "standin.h"

const Tool *_Atomic tool;
_Atomic CUresult sticky_error;
static _Thread_local uint32_t correlation;

__attribute__((visibility("default"))) int cuStandinAttach(const Tool *attached) {
  tool = attached;
  return 0;
}

void inject_tool(void) {
  static atomic_flag tried;
  const char *path = getenv("CUDA_INJECTION64_PATH");
  void *library = path && !atomic_flag_test_and_set(&tried) ? dlopen(path, RTLD_LAZY) : NULL;
  int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
  if (initialize) initialize();
}

// The real driver numbers every call, so a tool sees gaps.
Call call_begin(const char *function, const char *kernel) {
  static _Atomic uint32_t last;
  Call call = {function, kernel, correlation = last += 7};
  if (tool) tool->on_call(&call, false, 0);
  return call;
}

void call_end(const Call *call) {
  if (tool) tool->on_call(call, true, (int)sticky_error);
}

void *tool_submit(const Activity *activity, int stream) {
  return tool && activity->kind ? tool->on_submit(activity, correlation, stream) : NULL;
}
