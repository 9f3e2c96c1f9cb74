/* Adds a span that ends to the totals. The recorder uses it, and so does the sealer for spans that a kill left open.
 * dualprof/correlate computes the same figures from the timeline, and the tests hold the two equal. */
#pragma once
#include "base/weight.h"

enum frame_flag {
  FRAME_WORKER = 1,     /* an implicit task whose region another thread began */
  FRAME_POPPED = 2,     /* a range that was ended under a construct, and closes with it */
  FRAME_OPENACC = 4,    /* an offload construct's model */
  FRAME_TASKLOOP = 8,   /* a task that a taskloop made */
  FRAME_SPLITTER = 16,  /* such a task that turned out only to make more tasks */
  FRAME_ENDLESS = 32,   /* no end will be reported, so being open at exit is normal */
  FRAME_LEAGUE = 64,    /* the initial task of one team of a league */
  FRAME_REPEATED = 128, /* an implicit task within another of its site, which gets its waits */
};

static inline bool is_region(unsigned kind) { return kind == DP_PARALLEL || kind == DP_TEAMS; }
static inline bool is_waiting(unsigned kind) { return kind >= DP_FIRST_WAITING_KIND && kind < DP_FIRST_DEVICE_KIND; }
static inline bool is_device(unsigned kind) { return kind >= DP_FIRST_DEVICE_KIND && kind < DP_FIRST_MUTEX_KIND; }
static inline bool is_offload(unsigned kind) { return (kind >= DP_COMPUTE && kind <= DP_ARGUMENTS) || is_device(kind); }
/* One that is open inside itself has the time of the outermost. */
static inline bool is_timed_once(unsigned kind) { return is_region(kind) || kind == DP_RANGE; }
/* These are parts of the construct whose site they carry. */
static inline bool borrows_site(unsigned kind) {
  return kind == DP_IMPLICIT_TASK || kind == DP_JOIN || kind == DP_TASKGROUP_WAIT;
}

HOT_INLINE double wall_part(const struct dp_slot *slot, uint64_t ticks, struct dp_context context) {
  return weighted(ticks, context.weight, slot->block.end_tick);
}

HOT_INLINE void account_time(const struct dp_slot *slot, struct dp_totals *totals, uint64_t ticks,
                             struct dp_context context) {
  totals->ticks += ticks;
  totals->wall_ticks += wall_part(slot, ticks, context);
}

HOT_INLINE void account_wait(struct dp_slot *slot, uint64_t ticks) {
  slot->progress.waited += ticks;
  if (slot->context.in_region && !slot->context.on_device) slot->split.waiting += wall_part(slot, ticks, slot->context);
}

/* A member that has not yet started is idle: the region charges all of its time as waiting, and each implicit task
 * takes its own part back. */
HOT_INLINE void account_region(struct dp_slot *slot, const struct dp_frame *frame, uint64_t duration) {
  if (frame->outer.on_device) return;
  slot->split.waiting += wall_part(slot, duration, frame->outer);
  if (!frame->outer.in_region) slot->split.active += duration;
}

HOT_INLINE void account_device(struct dp_slot *slot, const struct dp_frame *frame, uint64_t duration) {
  if (frame->outer.on_device) return;
  slot->split.device += wall_part(slot, duration, frame->outer);
  if (!frame->outer.in_region) slot->split.active += duration;
}

/* `kind` repeats the frame's, so that a caller that knows it gets only its own branch. */
HOT_INLINE void account_end(struct dp_slot *slot, const struct dp_frame *frame, unsigned kind,
                            struct dp_totals *all_totals, uint64_t now) {
  struct dp_totals *totals = &all_totals[frame->site];
  struct dp_progress *progress = &slot->progress;
  uint64_t duration = now - frame->start_tick;
  uint64_t waited = progress->waited - frame->progress.waited;
  if (kind == DP_IMPLICIT_TASK) {
    if (!(frame->flags & FRAME_REPEATED)) totals->wait_ticks += waited;
    if (frame->flags & FRAME_WORKER && frame->enclosure < slot->totals.capacity)
      all_totals[frame->enclosure].wait_ticks += waited;
    if (!slot->context.on_device) slot->split.waiting -= wall_part(slot, duration, slot->context);
    return;
  }
  if (is_timed_once(kind)) {
    if (kind != DP_RANGE) account_region(slot, frame, duration);
    if (--totals->open != 0) return;
    account_time(slot, totals, duration, frame->outer);
    if (kind == DP_RANGE) totals->wait_ticks += waited;
    return;
  }
  if (is_device(kind) || kind == DP_COMPUTE) {
    if (kind != DP_COMPUTE) account_device(slot, frame, duration);
    account_time(slot, totals, duration, frame->outer);
    totals->wait_ticks += kind == DP_WAIT ? duration : 0;
    return;
  }
  /* Tasks that ran inside are work, and have rows of their own. */
  uint64_t own = duration - (progress->in_tasks - frame->progress.in_tasks);
  uint64_t own_wait = waited - (progress->waited_in_tasks - frame->progress.waited_in_tasks);
  if (is_waiting(kind)) {
    account_wait(slot, own - own_wait);
    own_wait = own;
  } else if (kind == DP_TASK) {
    progress->in_tasks += own;
    progress->waited_in_tasks += own_wait;
  }
  if (borrows_site(kind)) return;
  account_time(slot, totals, own, frame->outer);
  totals->wait_ticks += own_wait;
}
