#include "mpi/spans.h"

#include "mpi/origin.h"
#include "mpi/records.h"
#include "record/span.h"
#include "spool/spool.h"

/* Between polls of one loop lies no more than this many readings of the clock: a microsecond or so. */
enum { LONGEST_PAUSE_IN_CLOCK_READS = 64 };

/* The polls since the thread's last event. */
static THREAD_LOCAL struct {
  uint32_t site; /* 0: the last call was no fruitless poll */
  bool is_folding;
  bool is_in_fold; /* the current call is one of them */
  uint64_t since, until;
  uint64_t events; /* the thread's count, which tells whether anything else happened */
} polls;

/* After another event it is too late to put them into the timeline, and their time goes to the totals alone. */
COLD static void close_fold(struct thread *thread) {
  if (polls.events == thread->slot.events) {
    span_begin_at(thread, DP_MPI_CALL, polls.site, false, polls.since);
    span_end_at(thread, DP_MPI_CALL, DP_FINISHED, polls.until);
  } else {
    struct dp_totals *totals = &thread->totals[thread_admit(thread, polls.site)];
    account_time(&thread->slot, totals, polls.until - polls.since, thread->slot.context);
  }
}

bool mpi_span_begin(struct mpi_call *call, struct call_origin origin, bool is_primary) {
  WRITING(thread);
  if (!thread) return false;
  uint64_t now = thread_now(thread);
  call->site = thread_admit(thread, mpi_site(thread, origin, is_primary));
  call->waits = mpi_thread_record(thread);
  call->waits->count = call->waits->needs_one = 0;
  polls.is_in_fold = false;
  if (UNLIKELY(polls.site)) {
    polls.is_in_fold = call->function->flags & MPI_POLLS && call->site && polls.events == thread->slot.events &&
                       now - polls.until < LONGEST_PAUSE_IN_CLOCK_READS * larger(spool.process->clock_read_ticks, 1);
    if (polls.is_in_fold) {
      thread->totals[call->site].count++;
      span_push(thread, DP_MPI_CALL, 0, 0, false, now);
      return true;
    }
    if (polls.is_folding) close_fold(thread);
    polls.site = call->waits->poll_site = 0;
    now = larger(now, thread->slot.block.end_tick);
  }
  span_begin_at(thread, DP_MPI_CALL, call->site, true, now);
  return true;
}

void mpi_span_unfold(const struct mpi_call *call) {
  WRITING_END(thread);
  if (!thread || !polls.is_in_fold) return;
  span_end(thread, DP_MPI_CALL);
  thread->totals[call->site].count--;
  span_begin_at(thread, DP_MPI_CALL, call->site, true, larger(polls.since, thread->slot.block.end_tick));
  polls.is_in_fold = false;
}

void mpi_span_end(const struct mpi_call *call, bool is_fruitless) {
  WRITING_END(thread);
  if (!thread) return;
  uint64_t now = thread_now(thread);
  span_end_at(thread, DP_MPI_CALL, DP_FINISHED, now);
  polls.site = call->waits->poll_site = is_fruitless ? call->site : 0;
  if (LIKELY(!is_fruitless)) {
    call->waits->count = 0;
    return;
  }
  polls.is_folding = polls.is_in_fold;
  polls.until = now;
  call->waits->poll_tick = now - spool.process->start.tick;
  if (polls.is_in_fold) return;
  polls.since = now;
  polls.events = thread->slot.events;
}

void mpi_span_abandon(void) {
  WRITING_END(thread);
  if (thread) span_end_at(thread, DP_MPI_CALL, DP_CUT, thread_now(thread));
}
