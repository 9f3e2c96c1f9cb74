#include "annotations/ranges.h"

#include <stdio.h>
#include <string.h>

#include "borrow/guard.h"
#include "record/callers.h"
#include "record/mutex.h"
#include "record/recording.h"
#include "record/sites.h"
#include "record/span.h"
#include "spool/messages.h"

enum { MAX_RANGE_SITES = 8192, DEEPEST_RANGE = 4096 };

/* Names made at run time, such as "step 12", must not grow the trace without end. */
COLD static uint32_t add_range_site(uint64_t key, struct site site, size_t length) {
  static size_t range_sites;
  LOCKED;
  if (range_sites == MAX_RANGE_SITES) {
    remark("too_many_ranges", "ranges past the first %d names are counted together as \"(other)\"", MAX_RANGE_SITES);
    return site_get(&(struct site){.kind = DP_RANGE, .model = DP_USER, .role = DP_ADDRESS_NONE, .name = "(other)"});
  }
  range_sites++;
  char name[MAX_RANGE_NAME + 1];
  snprintf(name, sizeof name, "%.*s", (int)length, site.name);
  site.name = name;
  return site_add(key, &site);
}

/* Nothing may stand between the request for a mutex and its answer. */
static bool interrupts_request(const struct thread *thread) {
  if (LIKELY(!mutex_is_awaited(thread))) return false;
  GUARDED;
  if (!guard_may_be_in_handler()) return false;
  writer_lose_event();
  return true;
}

HOT_INLINE void begin(const char *name, size_t length, const char *file, const char *function, int line,
                      const void *return_address, const char *callee) {
  WRITING(thread);
  if (!thread) return;
  if (UNLIKELY(interrupts_request(thread))) {
    thread->ignored_ranges++;
    return;
  }
  if (thread->slot.depth >= DEEPEST_RANGE) {
    if (thread->ignored_ranges++ == 0) {
      warn("deep_ranges", "ranges nested more than %d deep are not recorded; is an end missing?", DEEPEST_RANGE);
    }
    return;
  }
  length = name ? smaller(length, MAX_RANGE_NAME) : 0;
  uint64_t place = file ? hash_pair(hash_text(file), (uint64_t)line) : (uintptr_t)(callee ? callee : return_address);
  uint64_t key = site_key(DP_RANGE, place, hash_bytes(name, length));
  uint32_t site;
  if (!site_find(key, &site)) {
    struct site fresh = {.kind = DP_RANGE,
                         .model = DP_USER,
                         .role = return_address ? DP_ADDRESS_RETURN : DP_ADDRESS_NONE,
                         .address = return_address,
                         .name = name ? name : "",
                         .file = file,
                         .function = function,
                         .callee = callee,
                         .line = line};
    site = add_range_site(key, fresh, length);
  }
  span_begin(thread, DP_RANGE, callee ? site_for_caller(thread, site, DP_RANGE) : site);
}

void range_begin(const char *name, size_t length, const char *file, const char *function, int line,
                 const void *return_address) {
  begin(name, length, file, function, line, return_address, NULL);
}

void range_begin_in_library(const char *name, const char *callee) {
  begin(name, name ? strnlen(name, MAX_RANGE_NAME) : 0, NULL, NULL, 0, NULL, callee);
}

void range_end(void) {
  /* A forked child may end ranges that its parent began. */
  if (recording_is_forked() && !this_thread) return;
  WRITING(thread);
  if (!thread) return;
  if (thread->ignored_ranges > 0) {
    thread->ignored_ranges--;
    return;
  }
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind != DP_RANGE || frame->flags & FRAME_POPPED) continue;
    if (frame == span_top(thread)) {
      span_end_frame(thread, frame, DP_FINISHED, thread_now(thread));
    } else {
      frame->flags |= FRAME_POPPED;
    }
    return;
  }
  if (recording_is_forked()) return;
  warn("unmatched_range_end", "a range was ended on a thread that had none open; that end is ignored");
}
