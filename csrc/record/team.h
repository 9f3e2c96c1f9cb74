/* Regions and their teams, in the same steps for every runtime. */
#pragma once
#include "record/span.h"

/* Answers the handle that the members pass to team_enter. The members of an `internal` region, which is the runtime's
 * own, count as threads outside any team. */
uint64_t team_fork(struct thread *thread, unsigned kind, uint32_t site, bool internal);
/* Begins an implicit task. */
struct dp_frame *team_enter(struct thread *thread, uint64_t region, uint32_t size, uint32_t index);
/* Begins the barrier that ends the region. */
void team_arrive(struct thread *thread);
void team_join_ended(struct thread *thread);
/* Ends an implicit task. */
void team_leave(struct thread *thread);
/* Whether the thread is a worker in its join. It is left there until its next region begins, since only then do some
 * runtimes call it again. */
bool team_is_parked(struct thread *thread);
/* Begins to fetch from another core what leaving needs. */
void team_prefetch_if_parked(struct thread *thread);
void team_leave_if_parked(struct thread *thread);
void team_finish(struct thread *thread);

/* Now; but for a worker still in the join of a region that is over, when that region ended. */
uint64_t team_clipped_now(struct thread *thread);

/* A cancelled loop and GCC's `single` report no end: they are over when the team's next construct begins. */
HOT_INLINE void team_end_stale_work(struct thread *thread, uint64_t now) {
  unsigned kind = span_top(thread)->kind;
  if (UNLIKELY(kind == DP_LOOP || kind == DP_SECTIONS || kind == DP_SINGLE)) {
    span_end_frame(thread, span_top(thread), DP_CUT, now);
  }
}

/* For a construct that the whole team meets, and that counts once. */
HOT_INLINE struct dp_frame *team_begin(struct thread *thread, unsigned kind, uint32_t site) {
  uint64_t now = thread_now(thread);
  /* A loop may have barriers of its own: for a scan, or a variable that is both firstprivate and lastprivate. */
  if (kind != DP_BARRIER || UNLIKELY(span_top(thread)->flags & FRAME_ENDLESS)) team_end_stale_work(thread, now);
  return span_begin_at(thread, kind, site, kind == DP_SINGLE || thread->slot.context.primary, now);
}
