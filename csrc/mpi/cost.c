#include "mpi/cost.h"

#include "spool/notes.h"
#include "spool/spool.h"

/* A longer one has saved a block, met a new site or lost its core. */
enum { LONGEST_IN_CLOCK_READS = 200 };

uint32_t mpi_eligible_calls;
static uint64_t timed_calls, timed_ticks;

void mpi_cost_add(uint64_t ticks) {
  if (!spool.process) return; /* in a child that was forked during the call */
  uint64_t read = larger(spool.process->clock_read_ticks, 1);
  if (ticks > LONGEST_IN_CLOCK_READS * read) return;
  timed_ticks += ticks - smaller(2 * read, ticks);
  timed_calls++;
}

void mpi_cost_note(void) {
  if (timed_calls) note_fact("mpi.call_ticks", "%llu", (unsigned long long)(timed_ticks / timed_calls));
}
