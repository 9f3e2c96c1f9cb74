#include "mpi/communicators.h"

#include "base/hash.h"
#include "borrow/memory.h"
#include "mpi/records.h"

enum {
  BUCKETS = 256,
  ID_BITS = 55,
  RANK_BIAS = 1 - DP_MPI_UNKNOWN,
  BATCH = 64,
  MOST_HASHED_MEMBERS = 2048, /* translating each takes as long as the job is large */
};

static struct communicator *buckets[BUCKETS], *unused;

static struct communicator **link_to(word handle) {
  struct communicator **link = &buckets[hash_pair(handle, 0) % BUCKETS];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

struct communicator *communicator_find(word handle) {
  MPI_SHARED;
  return *link_to(mpi_handle(handle));
}

static void recycle_if_over(struct communicator *communicator) {
  if (!communicator->is_freed || communicator->holders) return;
  memory_give_back(communicator->world_ranks);
  *communicator->record = (struct dp_mpi_communicator){0};
  *communicator = (struct communicator){.next = unused, .record = communicator->record};
  unused = communicator;
}

static void unlink_at(struct communicator **link) {
  struct communicator *communicator = *link;
  if (!communicator) return;
  *link = communicator->next;
  communicator->is_freed = true;
  recycle_if_over(communicator);
}

static struct communicator *add(word handle, uint64_t id, struct mpi_shape shape, uint32_t side, bool in_world_order) {
  MPI_SHARED;
  unlink_at(link_to(handle)); /* freed unseen, within another call */
  struct communicator *fresh = unused ? unused : memory_take(sizeof *fresh);
  struct dp_mpi_communicator *record = unused ? unused->record : mpi_record_take(DP_MPI_COMMUNICATORS);
  if (!fresh || !record) return NULL;
  unused = fresh->next;
  *record = (struct dp_mpi_communicator){id & LOW_BITS(ID_BITS), 0, (uint32_t)(shape.size + shape.remote_size), side};
  *fresh = (struct communicator){NULL, handle, record, shape, in_world_order};
  return *link_to(handle) = fresh;
}

static int first_member(word handle, bool remote) {
  int first = 0, world_rank = DP_MPI_UNKNOWN;
  mpi_translate(handle, remote, 1, &first, &world_rank);
  return world_rank;
}

static uint32_t side_of(word handle, struct mpi_shape shape) {
  return shape.remote_size ? 1 + (first_member(handle, false) > first_member(handle, true)) : 0;
}

struct mpi_shape communicators_start(void) {
  struct mpi_shape world = mpi_shape_of(mpi_abi.world);
  add(mpi_abi.world, DP_MPI_WORLD, world, 0, true);
  communicator_adopt(mpi_abi.self, 0);
  return world;
}

static uint64_t hash_members(word handle, bool remote, int size) {
  uint64_t hash = (uint64_t)size;
  int ranks[BATCH], world_ranks[BATCH], step = size / MOST_HASHED_MEMBERS + 1;
  for (int rank = 0, count; rank < size;) {
    for (count = 0; count < BATCH && rank < size; rank += step) ranks[count++] = rank;
    mpi_translate(handle, remote, count, ranks, world_ranks);
    for (int i = 0; i < count; i++) hash = hash_pair(hash, (uint64_t)world_ranks[i]);
  }
  return hash;
}

/* How often this key came before. */
static uint64_t count_key(uint64_t key) {
  static struct tally {
    struct tally *next;
    uint64_t key, count;
  } *tallies[BUCKETS];
  MPI_SHARED;
  struct tally **link = &tallies[key % BUCKETS];
  while (*link && (*link)->key != key) link = &(*link)->next;
  if (!*link) *link = memory_take(sizeof **link);
  if (!*link) return 0;
  (*link)->key = key;
  return (*link)->count++;
}

struct communicator *communicator_adopt(word handle, uint64_t variant) {
  handle = mpi_handle(handle);
  if (handle == mpi_abi.no_communicator) return NULL;
  struct mpi_shape shape = mpi_shape_of(handle);
  /* A sum, since each side of an intercommunicator calls the other remote. */
  uint64_t key =
      hash_pair(hash_members(handle, false, shape.size) + hash_members(handle, true, shape.remote_size), variant);
  return add(handle, hash_pair(key, count_key(key)), shape, side_of(handle, shape), false);
}

void communicator_derive(word handle, const struct communicator *parent, uint64_t turn, bool is_duplicate) {
  if (handle == mpi_abi.no_communicator) return;
  uint64_t family = hash_pair(parent->record->id, turn);
  if (is_duplicate) {
    add(handle, family, parent->shape, parent->record->side, parent->is_in_world_order);
    return;
  }
  struct mpi_shape shape = mpi_shape_of(handle);
  uint32_t side = side_of(handle, shape);
  add(handle, hash_pair(family, (uint64_t)first_member(handle, side == 2)), shape, side, false);
}

COLD static int look_up(struct communicator *communicator, int peer) {
  int world_rank = DP_MPI_UNKNOWN;
  if (communicator->is_freed) return world_rank;
  mpi_translate(communicator->handle, communicator->shape.remote_size != 0, 1, &peer, &world_rank);
  MPI_SHARED;
  if (!communicator->world_ranks) {
    PUBLISH(communicator->world_ranks, memory_take((size_t)communicator_peers(communicator) * sizeof(int)));
  }
  if (communicator->world_ranks) PUBLISH(communicator->world_ranks[peer], world_rank + RANK_BIAS);
  return world_rank;
}

int communicator_world_rank(struct communicator *communicator, int peer) {
  if (UNLIKELY((unsigned)peer >= (unsigned)communicator_peers(communicator))) return DP_MPI_UNKNOWN;
  if (communicator->is_in_world_order) return peer;
  const int *known = LOAD(communicator->world_ranks);
  return LIKELY(known && LOAD(known[peer])) ? known[peer] - RANK_BIAS : look_up(communicator, peer);
}

void communicator_forget(word handle) {
  struct communicator *communicator = communicator_find(handle);
  if (!communicator || handle == mpi_abi.world) return;
  for (int peer = 0; LOAD(communicator->holders) && peer < communicator_peers(communicator); peer++) {
    communicator_world_rank(communicator, peer);
  }
  MPI_SHARED;
  unlink_at(link_to(handle));
}

void communicator_hold(struct communicator *communicator) {
  MPI_SHARED;
  communicator->holders++;
}

void communicator_release(struct communicator *communicator) {
  MPI_SHARED;
  communicator->holders--;
  recycle_if_over(communicator);
}
