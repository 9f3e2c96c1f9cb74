/* Longest paths in a graph of MPI calls, for dualprof/analyses/mpi/replay.py. Each step needs the one before, so NumPy
 * cannot take them all at once. This is no part of the recorder. */
#include "base/base.h"

/* All edges into a node come before any edge out of it. `via` gets the edge that decides each node's time. */
EXPORT void dualprof_longest_paths(size_t count, const int32_t *from, const int32_t *to, const int64_t *lengths,
                                   int64_t *times, int32_t *via) {
  for (size_t edge = 0; edge < count; edge++) {
    int64_t time;
    if (__builtin_add_overflow(times[from[edge]], lengths[edge], &time) || time <= times[to[edge]]) continue;
    times[to[edge]] = time;
    via[to[edge]] = (int32_t)edge;
  }
}

/* Lists the edges that lead to a node, the last first, and answers how many they are. A damaged trace may give a
 * circle, so each must come before the one after it. */
EXPORT size_t dualprof_trace_back(int32_t node, const int32_t *from, const int32_t *via, int32_t *path) {
  size_t count = 0;
  for (int32_t edge = via[node]; edge >= 0 && (count == 0 || edge < path[count - 1]); edge = via[from[edge]]) {
    path[count++] = edge;
  }
  return count;
}
