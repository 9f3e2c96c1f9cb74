#include "record/span.h"

#include "record/control.h"
#include "record/team.h"

enum { MAX_CARRIED_RANGES = 8 };

struct dp_frame *span_find(struct thread *thread, unsigned kind) {
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind == kind && !(frame->flags & FRAME_POPPED)) return frame;
    /* A region's own end does close the tasks in it. */
    if (is_task(frame->kind) && !is_region(kind) && kind != DP_IMPLICIT_TASK) break;
  }
  return NULL;
}

static void pop_top(struct thread *thread, enum dp_ending ending, uint64_t now) {
  span_pop(thread, span_top(thread), span_top(thread)->kind, ending, now);
}

bool span_end_frame(struct thread *thread, const struct dp_frame *frame, enum dp_ending ending, uint64_t now) {
  uint32_t depth = (uint32_t)(frame - thread->frames);
  bool recorded = frame->site != 0;
  /* A worker's ranges end with its part of the region: it does nothing until the next. */
  size_t room = frame->flags & FRAME_WORKER ? 0 : MAX_CARRIED_RANGES;
  uint32_t ranges[MAX_CARRIED_RANGES];
  size_t range_count = 0;
  while (thread->slot.depth > depth + 1) {
    const struct dp_frame *top = span_top(thread);
    if (top->kind == DP_RANGE && !(top->flags & FRAME_POPPED) && range_count < room) ranges[range_count++] = top->site;
    pop_top(thread, DP_CUT, now);
  }
  pop_top(thread, ending, now);
  uint64_t events = thread->slot.events;
  while (span_top(thread)->flags & FRAME_POPPED) pop_top(thread, DP_FINISHED, now);
  while (range_count > 0) span_begin_at(thread, DP_RANGE, ranges[--range_count], false, now);
  return recorded && events == thread->slot.events;
}

bool span_end_innermost(struct thread *thread, unsigned kind, enum dp_ending ending, uint64_t now) {
  const struct dp_frame *frame = span_find(thread, kind);
  return frame && span_end_frame(thread, frame, ending, now);
}

void span_end_all(struct thread *thread) {
  team_leave_if_parked(thread);
  uint64_t now = thread_now(thread);
  while (thread->slot.depth > 0) pop_top(thread, DP_CUT, now);
}

bool span_instant(struct thread *thread, unsigned kind, uint32_t site) {
  if (control_is_paused()) return false;
  timeline_event(thread, kind, site, 0, team_clipped_now(thread));
  return true;
}
