#include "mpi/records.h"

#include <sched.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/notes.h"
#include "spool/spool.h"

enum { FIRST_ARRAY_SIZE = 4096, LARGEST_ARRAY_SIZE = 1 << 20, CHUNK_HEAD_SIZE = 64, SPINS = 200 };

bool mpi_is_concurrent;

static bool is_locked;
static struct dp_mpi_peer **peers; /* by rank, from DP_MPI_ANY on */
static unsigned peer_count;

static struct pool {
  size_t record_size;
  size_t array_size;
  char *next;
  size_t left;
} pools[] = {[DP_MPI_PEERS] = {sizeof(struct dp_mpi_peer)},
             [DP_MPI_COMMUNICATORS] = {sizeof(struct dp_mpi_communicator)},
             [DP_MPI_THREADS] = {sizeof(struct dp_mpi_thread)}};

void mpi_lock(void) {
  for (unsigned tries = 1; __atomic_test_and_set(&is_locked, __ATOMIC_ACQUIRE); tries++) {
    if (tries % SPINS == 0) sched_yield();
  }
}

void mpi_unlock(void) { __atomic_clear(&is_locked, __ATOMIC_RELEASE); }

bool mpi_records_start(int world_size) {
  peers = (struct dp_mpi_peer **)memory_take(((size_t)world_size + 1) * sizeof *peers);
  peer_count = peers ? (unsigned)world_size + 1 : 0;
  return peers != NULL;
}

COLD static void refill(enum dp_mpi_record_type type) {
  LOCKED;
  struct pool *pool = &pools[type];
  pool->array_size = smaller(larger(2 * pool->array_size, FIRST_ARRAY_SIZE), LARGEST_ARRAY_SIZE);
  size_t size = pool->array_size - CHUNK_HEAD_SIZE;
  uint64_t offset = 0;
  pool->next = spool.process ? spool_map(DP_CHUNK_ARRAY, size, &offset) : NULL;
  if (pool->next) {
    note_write(DP_NOTE_MPI, (int64_t[]){type, (int64_t)offset, (int64_t)size}, 3, NULL, 0);
  } else {
    pool->next = memory_take(size);
  }
  pool->left = pool->next ? size : 0;
}

void *mpi_record_take(enum dp_mpi_record_type type) {
  struct pool *pool = &pools[type];
  if (pool->left < pool->record_size) refill(type);
  if (!pool->left) return NULL;
  pool->left -= pool->record_size;
  pool->next += pool->record_size;
  return pool->next - pool->record_size;
}

struct dp_mpi_peer *mpi_peer(int rank) {
  static struct dp_mpi_peer stranger;
  unsigned index = (unsigned)(rank - DP_MPI_ANY);
  if (UNLIKELY(index >= peer_count)) return &stranger;
  if (UNLIKELY(!peers[index])) {
    peers[index] = mpi_record_take(DP_MPI_PEERS);
    if (!peers[index]) return &stranger;
    peers[index]->rank = rank;
  }
  return peers[index];
}

struct dp_mpi_thread *mpi_thread_record(const struct thread *thread) {
  static struct dp_mpi_thread *by_slot[MAX_SLOTS], unsaved;
  struct dp_mpi_thread **record = &by_slot[thread->slot.block.slot];
  if (UNLIKELY(!*record)) {
    MPI_SHARED;
    *record = mpi_record_take(DP_MPI_THREADS);
    if (!*record) return &unsaved;
  }
  (*record)->tid = (uint32_t)thread->slot.block.tid;
  return *record;
}
