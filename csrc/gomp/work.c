/* libgomp's worksharing constructs and barriers. */
#include "borrow/stack.h"
#include "gomp/gomp.h"
#include "record/loops.h"
#include "record/team.h"

void *gomp_before_work(struct call *call) {
  WRITING(thread);
  enum dp_kind kind = call->origin.entry->kind;
  if (!thread) return NULL;
  const struct dp_frame *frame = team_begin(thread, kind, site_of_call(thread, kind, NULL));
  if (UNLIKELY(settings.loop_detail)) loop_describe(thread, frame, gomp_iterations(call));
  return NULL;
}

/* Answers the site of what ended, or 0. */
HOT_INLINE uint32_t end_work(struct thread *thread, uint64_t now) {
  const struct dp_frame *work = span_find(thread, span_top(thread)->kind == DP_SECTIONS ? DP_SECTIONS : DP_LOOP);
  if (UNLIKELY(!work)) work = span_find(thread, DP_SECTIONS);
  if (UNLIKELY(!work)) return 0;
  uint32_t site = work->site;
  if (LIKELY(work->kind == DP_LOOP)) {
    span_end_at(thread, DP_LOOP, DP_FINISHED, now);
  } else {
    span_end_frame(thread, work, DP_FINISHED, now);
  }
  return site;
}

void *gomp_before_work_end(struct call *call) {
  (void)call;
  WRITING_END(thread);
  if (thread) end_work(thread, thread_now(thread));
  return NULL;
}

OWN_FRAME static bool end_barrier(bool cancelled) {
  WRITING_END(thread);
  if (thread) span_end(thread, DP_BARRIER);
  return cancelled;
}

OWN_FRAME static void begin_barrier_of_work(void) {
  WRITING(thread);
  if (!thread) return;
  uint64_t now = thread_now(thread);
  uint32_t work = end_work(thread, now);
  uint32_t site = work ? site_under(work, DP_BARRIER, NULL) : site_of_call(thread, DP_BARRIER, NULL);
  span_begin_at(thread, DP_BARRIER, site, thread->slot.context.primary, now);
}

bool gomp_work_end(void) {
  const struct binding *binding = noted_binding();
  begin_barrier_of_work();
  return end_barrier(CALL_TARGET(binding, gomp_work_end));
}

OWN_FRAME static void begin_barrier(void) {
  WRITING(thread);
  if (thread) team_begin(thread, DP_BARRIER, site_of_call(thread, DP_BARRIER, NULL));
}

bool gomp_barrier(void) {
  const struct binding *binding = noted_binding();
  begin_barrier();
  return end_barrier(CALL_TARGET(binding, gomp_barrier));
}

/* No call marks the end of a single. */
bool gomp_single(void) {
  bool executes = CALL_TARGET(noted_binding(), gomp_single);
  WRITING(thread);
  if (thread && executes) {
    team_begin(thread, DP_SINGLE, site_of_call(thread, DP_SINGLE, NULL))->flags |= FRAME_ENDLESS;
  } else if (thread && span_top(thread)->kind == DP_SINGLE) {
    team_end_stale_work(thread, thread_now(thread));
  }
  return executes;
}

struct copying_single {
  uint64_t start;
  uint32_t site;
};

OWN_FRAME static struct copying_single meet_single(void) {
  WRITING(thread);
  if (!thread) return (struct copying_single){0};
  uint32_t site = site_of_call(thread, DP_SINGLE, NULL);
  uint64_t start = thread_now(thread);
  team_end_stale_work(thread, start);
  return (struct copying_single){start, site};
}

OWN_FRAME static void *pass_single(struct copying_single single, void *copy) {
  WRITING_END(thread);
  if (thread && copy) {
    uint64_t start = larger(single.start, thread->slot.block.end_tick);
    span_begin_at(thread, DP_BARRIER, site_under(single.site, DP_BARRIER, "runtime"), thread->slot.context.primary,
                  start);
    span_end(thread, DP_BARRIER);
  } else if (thread) {
    team_begin(thread, DP_SINGLE, single.site);
  }
  return copy;
}

/* Answers NULL at once to the thread that executes; the others wait for its copy. */
void *gomp_single_copy_start(void) {
  const struct binding *binding = noted_binding();
  struct copying_single single = meet_single();
  return pass_single(single, CALL_TARGET(binding, gomp_single_copy_start));
}

OWN_FRAME static bool begin_barrier_of_single(void) {
  WRITING_END(thread);
  const struct dp_frame *single = thread ? span_find(thread, DP_SINGLE) : NULL;
  if (!single) return false;
  uint32_t site = site_under(single->site, DP_BARRIER, "runtime");
  span_end(thread, DP_SINGLE);
  team_begin(thread, DP_BARRIER, site);
  return true;
}

void gomp_single_copy_end(void *data) {
  const struct binding *binding = noted_binding();
  bool is_open = begin_barrier_of_single();
  CALL_TARGET(binding, gomp_single_copy_end, data);
  if (is_open) end_barrier(false);
}

void *gomp_before_cancel(struct call *call) {
  if (!(uint8_t)call->registers[1]) return NULL;
  WRITING(thread);
  if (thread && span_instant(thread, DP_CANCEL, site_of_call(thread, DP_CANCEL, NULL))) {
    timeline_field(thread, DP_FIELD_CODE, (uint32_t)call->registers[0]);
  }
  return NULL;
}

void *gomp_before_error(struct call *call) {
  WRITING(thread);
  if (thread)
    place_note_error(thread, place_of_last_call(thread), (const char *)call->registers[0], call->registers[1]);
  return NULL;
}
