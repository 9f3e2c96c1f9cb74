/* Spans: the thread's stack of open constructs. Whatever a runtime reports, the timeline that this writes nests. */
#pragma once
#include "base/account.h"
#include "record/writer.h"

/* A search for the span that an end belongs to never leaves the current task. */
static inline bool is_task(unsigned kind) { return kind == DP_TASK || kind == DP_IMPLICIT_TASK; }

/* Never NULL: an empty stack gives a frame of no kind. */
HOT_INLINE struct dp_frame *span_top(struct thread *thread) {
  static struct dp_frame nothing;
  return thread->slot.depth ? &thread->frames[thread->slot.depth - 1] : &nothing;
}

/* Site 0 opens a span that nests but is not recorded. Fields may follow only if the frame's site is not 0. */
HOT_INLINE struct dp_frame *span_push(struct thread *thread, unsigned kind, uint32_t site, uint32_t detail,
                                      bool counted, uint64_t now) {
  struct dp_slot *slot = &thread->slot;
  /* With no memory at all, the innermost span is given up. */
  if (UNLIKELY(slot->depth == slot->frames.capacity) && !thread_grow_frames(thread)) slot->depth--;
  site = thread_admit(thread, site);
  uint32_t depth = slot->depth;
  struct dp_frame *frame = &thread->frames[depth];
  struct dp_totals *totals = &thread->totals[site];
  if (LIKELY(site)) timeline_event(thread, kind, site, detail, now);
  frame->start_tick = now;
  frame->id = 0;
  frame->progress = slot->progress;
  frame->outer = slot->context;
  frame->site = site;
  frame->kind = (uint8_t)kind;
  frame->flags = 0;
  if (kind == DP_IMPLICIT_TASK) frame->enclosure = 0;
  __atomic_signal_fence(__ATOMIC_RELEASE);
  slot->depth = depth + 1;
  totals->count += counted;
  if (is_timed_once(kind)) totals->open++;
  if (is_device(kind) && site) slot->context.on_device = true;
  return frame;
}

HOT_INLINE struct dp_frame *span_begin_at(struct thread *thread, unsigned kind, uint32_t site, bool counted,
                                          uint64_t now) {
  return span_push(thread, kind, site, counted ? 0 : DP_UNCOUNTED, counted, now);
}

HOT_INLINE struct dp_frame *span_begin(struct thread *thread, unsigned kind, uint32_t site) {
  return span_begin_at(thread, kind, site, true, thread_now(thread));
}

/* Ends the top span, which is this frame and of this kind. */
HOT_INLINE void span_pop(struct thread *thread, const struct dp_frame *frame, unsigned kind, enum dp_ending ending,
                         uint64_t now) {
  struct dp_slot *slot = &thread->slot;
  if (LIKELY(frame->site)) {
    timeline_event(thread, DP_END, frame->site, ending, now);
    account_end(slot, frame, kind, thread->totals, now);
  }
  slot->context = frame->outer;
  slot->depth--;
}

/* The top frame if it is of this kind and nothing else ends with it, as is usual; else NULL. */
HOT_INLINE struct dp_frame *span_ending_alone(struct thread *thread, unsigned kind) {
  uint32_t depth = thread->slot.depth;
  struct dp_frame *top = thread->frames + depth - 1;
  return LIKELY(depth && top->kind == kind && (depth == 1 || !(top[-1].flags & FRAME_POPPED))) ? top : NULL;
}

/* The innermost open span of this kind within the current task, or NULL. */
struct dp_frame *span_find(struct thread *thread, unsigned kind);
/* Ends that span and cuts what is open above it; ranges go on after it. Answers whether an end was recorded for it
 * last, so that fields may follow. */
COLD bool span_end_frame(struct thread *thread, const struct dp_frame *frame, enum dp_ending ending, uint64_t now);
void span_end_all(struct thread *thread);

/* The same for the innermost span of this kind, if there is one. */
COLD bool span_end_innermost(struct thread *thread, unsigned kind, enum dp_ending ending, uint64_t now);

HOT_INLINE bool span_end_at(struct thread *thread, unsigned kind, enum dp_ending ending, uint64_t now) {
  const struct dp_frame *top = span_ending_alone(thread, kind);
  if (UNLIKELY(!top)) return span_end_innermost(thread, kind, ending, now);
  span_pop(thread, top, kind, ending, now);
  return top->site != 0;
}

HOT_INLINE bool span_end(struct thread *thread, unsigned kind) {
  return span_end_at(thread, kind, DP_FINISHED, thread_now(thread));
}

/* An event without a duration. Answers whether it was recorded, so that fields may follow. */
COLD bool span_instant(struct thread *thread, unsigned kind, uint32_t site);
