/* Point-to-point calls and probes. */
#include "mpi/call.h"

static void describe_send(struct mpi_call *call) {
  int destination = (int)call_get(call, DESTINATION);
  if (!call_has(call, DESTINATION) || destination == mpi_abi.no_process) return;
  call->outgoing = (struct transfer){.kind = DP_MPI_SEND,
                                     .is_synchronous = call->function->flags & MPI_SYNCHRONOUS,
                                     .peer = communicator_world_rank(call->communicator, destination),
                                     .tag = (int)call_get(call, SEND_TAG),
                                     .communicator = call->communicator->record->id};
  /* The type may not be valid, and so its size is not known yet. Until then each element is taken to be a byte. */
  call->outgoing.bytes = (uint64_t)call_count(call, SEND_COUNT);
}

static void describe_receive(struct mpi_call *call, uint8_t kind) {
  int source = (int)call_get(call, SOURCE), tag = (int)call_get(call, RECEIVE_TAG);
  if (!call_has(call, SOURCE) || source == mpi_abi.no_process) return;
  bool from_any = source == mpi_abi.any_source;
  call->incoming =
      (struct transfer){.kind = kind,
                        .peer = from_any ? DP_MPI_ANY : communicator_world_rank(call->communicator, source),
                        .tag = tag == mpi_abi.any_tag ? DP_MPI_ANY : tag,
                        .communicator = call->communicator->record->id,
                        .sources = from_any ? call->communicator : NULL};
}

void messages_before(struct mpi_call *call) {
  if (call_blocks(call) && call_has(call, STATUS)) call_supply_status(call, call->status);
  if (!call->communicator) return;
  describe_send(call);
  describe_receive(call, DP_MPI_RECEIVE);
  if (call->traits & MPI_IS_PERSISTENT) return;
  transfer_announce(&call->outgoing);
  transfer_announce(&call->incoming);
  if (!call_blocks(call)) return;
  transfer_await(call, &call->outgoing);
  transfer_await(call, &call->incoming);
}

void messages_after(struct mpi_call *call) {
  if (call->outgoing.kind) call->outgoing.bytes = mpi_bytes(call_count(call, SEND_COUNT), call_get(call, SEND_TYPE));
  call_begun(call);
}

void probe_before(struct mpi_call *call) {
  call_supply_status(call, call->status);
  if (!call->communicator) return;
  describe_receive(call, DP_MPI_PROBE);
  transfer_await(call, &call->incoming);
}

/* A probe that matches decides which message is received, so it stands for the receive. The bytes are counted later. */
void probe_after(struct mpi_call *call) {
  if (call->incoming.kind && call_has(call, MESSAGE)) {
    call->incoming.kind = DP_MPI_RECEIVE;
    transfer_announce(&call->incoming);
  }
  transfer_ended(&call->incoming, call_get(call, STATUS));
}

void take_before(struct mpi_call *call) {
  if (call_blocks(call)) call_supply_status(call, call->status);
}

void take_after(struct mpi_call *call) {
  if (call_blocks(call)) {
    add_bytes(call->site, mpi_status_bytes(call_get(call, STATUS)));
  } else {
    request_add(call, call->arguments[call->function->request_position]);
  }
}
