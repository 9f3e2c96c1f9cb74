/* Hardware counters, where the kernel offers them. A clock leads their group, and writes their values to its ring. */
#pragma once
#include "base/base.h"

struct counters {
  void *ring;
  void *members[DP_COUNTERS];
  uint64_t seen[DP_COUNTERS];
  uint64_t enabled_ns;
  uint64_t running_ns;
};

/* For the calling thread. If the first thread gets none, no other asks. */
void counters_start(struct counters *counters);
void counters_stop(struct counters *counters);
/* What they have counted since the last call. */
void counters_take(struct counters *counters, uint32_t counts[DP_COUNTERS]);
