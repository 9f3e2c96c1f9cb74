/* What a rank keeps in its spool beside the timeline, for `status` and the table of traffic; and the lock on all that
 * the threads of this adapter share. */
#pragma once
#include "record/thread.h"

/* Unless MPI allows concurrent calls, the program keeps them apart itself, and no lock is taken. */
extern bool mpi_is_concurrent;

COLD void mpi_lock(void);
void mpi_unlock(void);
HOT_INLINE bool mpi_shared_enter(void) {
  bool locks = mpi_is_concurrent;
  if (UNLIKELY(locks)) mpi_lock();
  return locks;
}
HOT_INLINE void mpi_shared_leave(const bool *is_locked) {
  if (UNLIKELY(*is_locked)) mpi_unlock();
}
/* Until the end of the block. Never call MPI there. */
#define MPI_SHARED __attribute__((cleanup(mpi_shared_leave), unused)) const bool shared_ = mpi_shared_enter()

/* False without memory. */
bool mpi_records_start(int world_size);
/* A zeroed record, or NULL. Needs MPI_SHARED. */
COLD void *mpi_record_take(enum dp_mpi_record_type type);
/* Never NULL: ranks outside the job share one that is not kept. Needs MPI_SHARED. */
struct dp_mpi_peer *mpi_peer(int rank);
/* Never NULL. */
struct dp_mpi_thread *mpi_thread_record(const struct thread *thread);
