/* The iterations and chunks of libgomp's loops. */
#include "record/loops.h"

#include <string.h>

#include "gomp/gomp.h"

uint64_t gomp_iterations(const struct call *call) {
  const struct entry_point *entry = call->origin.entry;
  const uintptr_t *range = call->registers + (entry->kind == DP_PARALLEL ? 3 : 0);
  if (entry->kind == DP_SECTIONS || entry->traits & GOMP_HAS_SECTIONS) return (uint32_t)range[0];
  /* A doacross nest has no one range, and an inline loop that only registers reductions passes a false one. */
  if (strstr(entry->name, "doacross") || (strcmp(entry->name, "GOMP_loop_start") == 0 && !range[5])) return 0;
  bool is_unsigned = strstr(entry->name, "_ull_") != NULL;
  bool rises = is_unsigned ? (uint8_t)range[0] : (intptr_t)range[2] > 0;
  range += is_unsigned;
  uint64_t length = rises ? range[1] - range[0] : range[0] - range[1], step = rises ? range[2] : -range[2];
  return (int64_t)length > 0 && step ? (length - 1) / step + 1 : 0;
}

void *gomp_before_chunk(struct call *call) {
  (void)call;
  if (!loop_takes_chunk()) return NULL;
  WRITING(thread);
  if (thread) span_instant(thread, DP_DISPATCH, site_under(span_top(thread)->site, DP_DISPATCH, NULL));
  return NULL;
}
