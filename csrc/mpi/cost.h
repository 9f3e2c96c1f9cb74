/* What our own steps add to a call, so that readers can take it out of savings. Its ratio to a reading of the clock
 * differs severalfold between machines, so a few calls are timed: in series, to keep the branches warm. */
#pragma once
#include "base/base.h"
#include "spool/clock.h"

enum { MPI_TIMED_CALLS = 64, MPI_TIMING_PERIOD = 4096, MPI_FIRST_TIMED_CALL = 512 };

struct mpi_stopwatch {
  bool is_on;
  uint64_t ticks; /* the stops less the starts */
};

extern uint32_t mpi_eligible_calls;

/* Only one thread's calls may be eligible. */
HOT_INLINE struct mpi_stopwatch mpi_stopwatch_for(bool is_eligible) {
  return (struct mpi_stopwatch){is_eligible &&
                                (mpi_eligible_calls++ - MPI_FIRST_TIMED_CALL) % MPI_TIMING_PERIOD < MPI_TIMED_CALLS};
}
HOT_INLINE void mpi_stopwatch_start(struct mpi_stopwatch *watch) {
  if (UNLIKELY(watch->is_on)) watch->ticks -= clock_now();
}
HOT_INLINE void mpi_stopwatch_stop(struct mpi_stopwatch *watch) {
  if (UNLIKELY(watch->is_on)) watch->ticks += clock_now();
}

/* For a stopwatch that has run twice: before the call and after it. */
void mpi_cost_add(uint64_t ticks);
void mpi_cost_note(void);
