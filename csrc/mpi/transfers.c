/* Writes what calls send and receive: to the timeline, the totals and the records. */
#include "mpi/call.h"
#include "mpi/records.h"
#include "record/span.h"

enum { LARGEST_BUFFERED_BYTES = 64 << 10, PATTERN_BITS = 4 };

static unsigned lane_of(uint64_t communicator, int tag) { return (communicator + (unsigned)tag) % DP_MPI_LANES; }
static bool has_wildcard(const struct transfer *transfer) {
  return transfer->peer == DP_MPI_ANY || transfer->tag == DP_MPI_ANY;
}

void transfer_announce(const struct transfer *transfer) {
  if (transfer->kind != DP_MPI_SEND && transfer->kind != DP_MPI_RECEIVE) return;
  MPI_SHARED;
  unsigned lane = lane_of(transfer->communicator, transfer->tag);
  if (transfer->kind == DP_MPI_SEND) {
    mpi_peer(transfer->peer)->sent[lane]++;
  } else if (has_wildcard(transfer)) {
    mpi_peer(DP_MPI_ANY)->posted[0]++;
  } else {
    mpi_peer(transfer->peer)->posted[lane]++;
  }
}

void transfer_await(struct mpi_call *call, const struct transfer *transfer) {
  if (!transfer->kind) return;
  uint32_t index = call->waits->count;
  if (LIKELY(index < DP_MPI_AWAITED)) {
    call->waits->awaited[index] =
        (struct dp_mpi_awaited){.communicator = transfer->communicator,
                                .tag = transfer->kind == DP_MPI_COLLECTIVE ? (int64_t)transfer->turn : transfer->tag,
                                .peer = transfer->peer,
                                .kind = transfer->kind,
                                .pattern = transfer->pattern,
                                .blocks = transfer->is_synchronous || transfer->bytes > LARGEST_BUFFERED_BYTES};
  }
  PUBLISH(call->waits->count, index + 1);
}

void add_bytes(uint32_t site, uint64_t bytes) {
  WRITING_END(thread);
  if (thread) thread->totals[thread_admit(thread, site)].bytes += bytes;
}

/* It takes the time of the thread's last event: the call around it has the times that matter. */
static void write_instant(unsigned kind, const struct transfer *transfer) {
  WRITING_END(thread);
  if (!thread || !span_top(thread)->site) return;
  timeline_event(thread, kind, span_top(thread)->site, 0, thread->slot.block.end_tick);
  if (transfer->id) timeline_field(thread, DP_FIELD_ID, transfer->id);
  if (kind == DP_MPI_POST || kind == DP_MPI_DONE || kind == DP_MPI_CANCELLED) return;
  uint32_t tag = (uint32_t)transfer->tag;
  if (kind == DP_MPI_COLLECTIVE) {
    tag = tag << PATTERN_BITS | transfer->pattern;
    timeline_field(thread, DP_FIELD_TURN, transfer->turn);
  }
  timeline_field(thread, DP_FIELD_ENVELOPE, (uint64_t)transfer->peer << 32 | tag);
  if (transfer->communicator != DP_MPI_WORLD) timeline_field(thread, DP_FIELD_COMMUNICATOR, transfer->communicator);
  timeline_field(thread, DP_FIELD_BYTES, transfer->bytes);
}

void transfer_begun(const struct mpi_call *call, struct transfer *transfer, bool ends_later) {
  if (!transfer->kind) return;
  transfer->site = call->site;
  transfer->id = ends_later ? handle_id(handle_make(this_thread, 0, ++this_thread->operations_begun)) : 0;
  if (transfer->kind == DP_MPI_RECEIVE) {
    if (ends_later) write_instant(DP_MPI_POST, transfer);
    /* A call that does both counts what it sent. */
    if (call_has(call, DESTINATION)) transfer->site = 0;
    return;
  }
  write_instant(transfer->kind, transfer);
  add_bytes(call->site, transfer->bytes);
  if (transfer->kind != DP_MPI_SEND || !call->site) return;
  MPI_SHARED;
  struct dp_mpi_peer *peer = mpi_peer(transfer->peer);
  peer->messages++;
  peer->bytes += transfer->bytes;
}

static void count_arrival(const struct transfer *posted, const struct transfer *arrived) {
  MPI_SHARED;
  unsigned lane = lane_of(arrived->communicator, arrived->tag);
  if (has_wildcard(posted)) {
    mpi_peer(arrived->peer)->posted[lane]++;
    mpi_peer(DP_MPI_ANY)->received[0]++;
  }
  mpi_peer(arrived->peer)->received[lane]++;
}

void transfer_ended(const struct transfer *transfer, word status) {
  if (transfer->kind != DP_MPI_RECEIVE && transfer->kind != DP_MPI_PROBE) {
    if (transfer->id) write_instant(DP_MPI_DONE, transfer);
    return;
  }
  struct transfer arrived = *transfer;
  if (arrived.peer == DP_MPI_ANY) {
    arrived.peer = status ? communicator_world_rank(transfer->sources, mpi_status_source(status)) : DP_MPI_UNKNOWN;
  }
  if (status) {
    arrived.tag = mpi_status_tag(status);
    arrived.bytes = mpi_status_bytes(status);
  }
  write_instant(arrived.kind, &arrived);
  if (arrived.kind == DP_MPI_PROBE) return;
  add_bytes(arrived.site, arrived.bytes);
  count_arrival(transfer, &arrived);
}

void transfer_cancelled(const struct transfer *transfer) {
  if (!transfer->kind) return;
  write_instant(DP_MPI_CANCELLED, transfer);
  MPI_SHARED;
  unsigned lane = lane_of(transfer->communicator, transfer->tag);
  if (transfer->kind == DP_MPI_SEND) {
    mpi_peer(transfer->peer)->sent[lane]--;
  } else if (has_wildcard(transfer)) {
    mpi_peer(DP_MPI_ANY)->received[0]++;
  } else {
    mpi_peer(transfer->peer)->posted[lane]--;
  }
}

void call_begun(struct mpi_call *call) {
  const struct mpi_function *function = call->function;
  if (call->traits & MPI_IS_PERSISTENT) {
    /* A collective takes an info object first. */
    request_add(call, call->arguments[function->request_position + (function->role == MPI_COLLECTIVE)]);
    return;
  }
  word request = call_blocks(call) ? call_get(call, REQUESTS) : call->arguments[function->request_position];
  transfer_begun(call, &call->outgoing, request != 0);
  transfer_begun(call, &call->incoming, request != 0);
  if (request) {
    request_add(call, request);
  } else {
    transfer_ended(&call->incoming, call_get(call, STATUS));
  }
}
