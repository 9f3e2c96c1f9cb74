/* The site of an OpenACC event. It also holds the fields that never change from one run of a construct to the next. */
#pragma once
#include "acc_prof/event.h"
#include "device/operations.h"
#include "record/place.h"

COLD uint32_t acc_add_site(uint64_t key, struct acc_event event, const struct place *place, enum dp_kind kind,
                           const char *name);
/* For a runtime whose calls the hooks did not see. */
struct place acc_place_by_unwinding(void);

/* The site of a kernel, copy or the like, under its parent. */
uint32_t acc_operation_site(struct acc_event event, const struct operation *operation);

HOT_INLINE uint64_t acc_variant(struct acc_event event) {
  const struct oacc_prof_info *prof = event.prof;
  return (uint8_t)prof->event_type | (uint64_t)(uint8_t)event.details->parent_construct << 8 |
         (uint64_t)(event.details->implicit != 0) << 16 | (uint64_t)(uint8_t)prof->device_type << 17 |
         (uint64_t)(uint16_t)prof->device_number << 25;
}

HOT_INLINE uint32_t acc_site(const struct thread *thread, struct acc_event event, enum dp_kind kind, const char *name) {
  const struct oacc_prof_info *prof = event.prof;
  uint64_t variant = acc_variant(event);
  struct place place = {.role = DP_ADDRESS_NONE};
  uint64_t key;
  if (UNLIKELY(prof->src_file && prof->line_no > 0)) {
    key = site_key(kind, hash_text(prof->src_file) + (uint64_t)prof->line_no, variant);
  } else {
    place = LIKELY(last_call_has(ENTRY_OPENACC)) ? place_of_last_call(thread) : acc_place_by_unwinding();
    key = place_key(place, kind, variant);
  }
  uint32_t site;
  if (UNLIKELY(!site_find(key, &site))) {
    site = acc_add_site(key, event, &(struct place){place.address, place.role, NULL, place.callee}, kind, name);
  }
  return has_callers(kind, place.role) ? site_for_caller(this_thread, site, kind) : site;
}
