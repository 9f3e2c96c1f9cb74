/* One call in progress, and the steps that its role takes before and after it. */
#pragma once
#include "mpi/communicators.h"
#include "mpi/functions.h"

/* A send, a receive, a probe or a part in a collective. */
struct transfer {
  uint8_t kind; /* DP_MPI_SEND, DP_MPI_RECEIVE, DP_MPI_PROBE or DP_MPI_COLLECTIVE; 0 for none */
  uint8_t pattern;
  bool is_synchronous;
  int peer;      /* a collective's root */
  int tag;       /* how many members a collective has */
  uint32_t site; /* of the call that began it */
  uint64_t communicator;
  uint64_t turn;
  uint64_t bytes;
  uint64_t id;                  /* 0 if it ends in the call that began it */
  struct communicator *sources; /* of a receive from any of them */
};

struct request;

struct mpi_call {
  word *arguments; /* from 1 on; the first stands for any that the function does not have */
  const struct mpi_function *function;
  unsigned traits;
  bool is_short; /* it has at most seven arguments */
  uint32_t site;
  struct dp_mpi_thread *waits;
  struct communicator *communicator;
  struct transfer outgoing, incoming;
  struct request *requests; /* those that it may complete, the last first */
  void *status;             /* room for one */
};

static inline bool call_has(const struct mpi_call *call, enum mpi_argument argument) {
  return call->function->positions[argument] != 0;
}
static inline word call_get(const struct mpi_call *call, enum mpi_argument argument) {
  return call->arguments[call->function->positions[argument]];
}
static inline int64_t call_count(const struct mpi_call *call, enum mpi_argument argument) {
  return call->traits & MPI_IS_LARGE ? (int64_t)call_get(call, argument) : (int)call_get(call, argument);
}
/* The function's own blocking form, as opposed to one that gives a request. */
static inline bool call_blocks(const struct mpi_call *call) {
  return !(call->traits & (MPI_IS_IMMEDIATE | MPI_IS_PERSISTENT));
}
/* A status tells a wildcard's source and tag, and what arrived, so ours stands in for one that the program ignores. */
static inline void call_supply_status(struct mpi_call *call, void *status) {
  word *argument = &call->arguments[call->function->positions[STATUS]];
  if (*argument == mpi_abi.no_status) *argument = (word)status;
}

/* transfers.c. Announcing comes before the call, so that `status` finds what a blocked call has begun. */
void transfer_announce(const struct transfer *transfer);
void transfer_await(struct mpi_call *call, const struct transfer *transfer);
/* Records its beginning. One that does not end in this call gets an id. */
void transfer_begun(const struct mpi_call *call, struct transfer *transfer, bool ends_later);
/* `status` is 0 where it has none that can be trusted. */
void transfer_ended(const struct transfer *transfer, word status);
void transfer_cancelled(const struct transfer *transfer);
void add_bytes(uint32_t site, uint64_t bytes);

/* The steps after a call are taken only if it has succeeded. */
void messages_before(struct mpi_call *call);
void messages_after(struct mpi_call *call);
void probe_before(struct mpi_call *call);
void probe_after(struct mpi_call *call);
void take_before(struct mpi_call *call);
void take_after(struct mpi_call *call);

void collective_before(struct mpi_call *call);
void collective_after(struct mpi_call *call);
void creation_after(struct mpi_call *call);
void finalize_before(struct mpi_call *call);

/* requests.c. Keeps the call's transfers for the request that it has made. */
void request_add(struct mpi_call *call, word handle_address);
/* Takes the call's requests out of the table, before their handles can be given to others. */
void requests_take(struct mpi_call *call);
void requests_start(struct mpi_call *call);
void requests_started(struct mpi_call *call);
void requests_await(struct mpi_call *call);
void requests_completed(struct mpi_call *call);
void request_cancelled(struct mpi_call *call);
/* Puts back those that go on, whether the call has failed or not. */
void requests_return(struct mpi_call *call);

/* Records the transfers of a call that has begun them, or keeps them for its request. */
void call_begun(struct mpi_call *call);
