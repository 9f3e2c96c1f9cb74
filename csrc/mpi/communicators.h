/* Gives each communicator a number that all its members work out alike, without a message. */
#pragma once
#include "mpi/library.h"

struct communicator {
  struct communicator *next;
  word handle;
  struct dp_mpi_communicator *record;
  struct mpi_shape shape;
  bool is_in_world_order;
  bool is_freed;
  unsigned holders; /* receives from any source, which may outlive it */
  int *world_ranks; /* of its peers, each looked up when first needed; 0 until then */
};

/* Makes the predefined ones known, and answers MPI_COMM_WORLD's shape. */
struct mpi_shape communicators_start(void);
/* NULL for one that was not seen being made, or is not valid. */
struct communicator *communicator_find(word handle);
/* For a valid one that is known only by its members. `variant` is anything else that they agree on. NULL for none. */
COLD struct communicator *communicator_adopt(word handle, uint64_t variant);
/* For one that the parent's collective of this turn made. A duplicate may not be ready for a query yet. */
void communicator_derive(word handle, const struct communicator *parent, uint64_t turn, bool is_duplicate);
/* Before the program frees it. */
void communicator_forget(word handle);
void communicator_hold(struct communicator *communicator);
COLD void communicator_release(struct communicator *communicator);

static inline int communicator_peers(const struct communicator *communicator) {
  return communicator->shape.remote_size ? communicator->shape.remote_size : communicator->shape.size;
}
/* DP_MPI_UNKNOWN for a rank that it does not have, or that is outside the job. */
int communicator_world_rank(struct communicator *communicator, int peer);
