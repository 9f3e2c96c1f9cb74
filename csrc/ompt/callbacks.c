#include "ompt/callbacks.h"

#include "record/span.h"

struct place callback_place(const struct thread *thread, unsigned kind, const void *codeptr) {
  if (caused_by_last_call(kind, codeptr)) return place_of_last_call(thread);
  if (is_lost(codeptr)) return place_after_tail_call(thread, NULL, NULL);
  return (struct place){codeptr, DP_ADDRESS_RETURN, NULL, NULL};
}

uint32_t site_of_address(const struct thread *thread, enum dp_kind kind, const void *codeptr, const char *name) {
  return place_site(callback_place(thread, kind, codeptr), kind, DP_OPENMP, name);
}

bool callback_instant(struct thread *thread, enum dp_kind kind, const void *codeptr, int64_t code) {
  if (!thread) return false;
  if (!span_instant(thread, kind, is_lost(codeptr) ? 0 : callback_site(thread, kind, codeptr, NULL))) return false;
  timeline_field(thread, DP_FIELD_CODE, (uint64_t)code);
  return true;
}
