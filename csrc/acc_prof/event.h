/* One event's three structs in GCC's and NVIDIA's layout, whole, whatever the runtime passed. */
#pragma once
#include "acc_prof/abi.h"
#include "device/operations.h"

struct acc_event {
  const struct oacc_prof_info *prof;
  const struct oacc_event_info *details;
  const struct oacc_api_info *api;
};

struct acc_event_copies {
  struct oacc_prof_info prof;
  struct oacc_event_info details;
  struct oacc_api_info api;
};

/* What valid_bytes does not cover gets the value that means "unknown". */
struct acc_event acc_event_complete(struct acc_event raw, struct acc_event_copies *copies);

/* The start of oacc_event_info, which is all that the events of constructs have. */
#define ACC_OTHER_EVENT_BYTES ((int)offsetof(struct oacc_event_info, name))

HOT_INLINE bool acc_event_is_whole(struct acc_event event, int detail_bytes) {
  return event.prof->valid_bytes == sizeof *event.prof && event.details && event.details->valid_bytes >= detail_bytes &&
         event.api && event.api->valid_bytes == sizeof *event.api;
}

/* libgomp passes whole structs, but fills in no source, thread or vendor. */
static inline bool acc_event_is_from_gcc(struct acc_event event) {
  return event.prof->valid_bytes == sizeof *event.prof && event.api->valid_bytes == sizeof *event.api &&
         !event.prof->src_file && event.prof->thread_id == -1 && event.api->vendor == -1;
}

/* acc_async_sync is -2 in GCC and NVIDIA's runtime, where -1 is an `async` without a number; in LLVM's it is -1. */
extern bool acc_sync_is_minus_one;

HOT_INLINE int64_t acc_stream(struct acc_event event) {
  int64_t async = event.prof->async;
  if (LIKELY(async == NO_STREAM) || async >= 0) return async;
  return async == -1 && LOAD(acc_sync_is_minus_one) && !acc_event_is_from_gcc(event) ? NO_STREAM : UNNUMBERED_STREAM;
}
