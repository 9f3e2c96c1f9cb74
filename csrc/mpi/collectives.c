/* Collectives, the calls that make communicators, and MPI_Finalize. */
#include "mpi/call.h"
#include "mpi/records.h"

static bool is_root(const struct mpi_call *call) {
  const struct mpi_shape *shape = &call->communicator->shape;
  return (int)call_get(call, ROOT) == (shape->remote_size ? mpi_abi.root : shape->rank);
}

/* Without data, or between two groups, a member may leave before the others come. */
static uint8_t pattern_of(const struct mpi_call *call) {
  uint8_t pattern = call->function->flags & MPI_PATTERN;
  bool is_in_place = call_has(call, SEND_BUFFER) && call_get(call, SEND_BUFFER) == mpi_abi.in_place;
  bool is_empty = pattern == DP_MPI_ALL && call_has(call, SEND_COUNT) &&
                  call_count(call, is_in_place ? RECEIVE_COUNT : SEND_COUNT) <= 0;
  return is_empty || call->communicator->shape.remote_size ? DP_MPI_LOOSE : pattern;
}

void collective_before(struct mpi_call *call) {
  struct communicator *communicator = call->communicator;
  if (!communicator) return;
  bool has_root = call_has(call, ROOT) && !communicator->shape.remote_size;
  call->outgoing = (struct transfer){
      .kind = DP_MPI_COLLECTIVE,
      .pattern = pattern_of(call),
      .peer = has_root ? communicator_world_rank(communicator, (int)call_get(call, ROOT)) : DP_MPI_UNKNOWN,
      .tag = (int)communicator->record->members,
      .communicator = communicator->record->id,
      .turn = ++communicator->record->turns};
  if (!(call->traits & MPI_IS_IMMEDIATE)) transfer_await(call, &call->outgoing);
}

static int receivers(const struct mpi_call *call) {
  const struct communicator *communicator = call->communicator;
  if (call->function->flags & MPI_TO_NEIGHBOURS) return mpi_out_degree(communicator->handle, communicator->shape.rank);
  return call->function->flags & MPI_TO_OWN_GROUP ? communicator->shape.size : communicator_peers(communicator);
}

static int64_t count_at(const struct mpi_call *call, enum mpi_argument counts, int index) {
  word array = call_get(call, counts);
  return call->traits & MPI_IS_LARGE ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

/* What the call hands to MPI to be sent. Arguments that MPI ignores on this rank may hold anything. */
static uint64_t bytes_sent(const struct mpi_call *call) {
  unsigned flags = call->function->flags, pattern = flags & MPI_PATTERN;
  bool is_beside_root = call->communicator->shape.remote_size && (int)call_get(call, ROOT) < 0;
  if (pattern == DP_MPI_FROM_ROOT ? !is_root(call) : pattern == DP_MPI_TO_ROOT && is_beside_root) return 0;
  bool is_in_place = call_has(call, SEND_BUFFER) && call_get(call, SEND_BUFFER) == mpi_abi.in_place;
  enum mpi_argument count = is_in_place ? RECEIVE_COUNT : SEND_COUNT,
                    counts = is_in_place ? RECEIVE_COUNTS : SEND_COUNTS;
  word type = call_get(call, is_in_place ? RECEIVE_TYPE : SEND_TYPE);
  word types = call_get(call, is_in_place ? RECEIVE_TYPES : SEND_TYPES);
  if (!call_has(call, SEND_COUNTS)) {
    int64_t own =
        call_has(call, counts) ? count_at(call, counts, call->communicator->shape.rank) : call_count(call, count);
    return mpi_bytes(own, type) * (uint64_t)(flags & MPI_TO_EACH ? receivers(call) : 1);
  }
  uint64_t sum = 0;
  for (int i = 0, end = receivers(call); i < end; i++) {
    sum += types ? mpi_bytes(count_at(call, counts, i), mpi_handle_at(types, (size_t)i))
                 : (uint64_t)count_at(call, counts, i);
  }
  return types ? sum : mpi_bytes((int64_t)sum, type);
}

void collective_after(struct mpi_call *call) {
  if (!call->outgoing.kind) return;
  call->outgoing.bytes = bytes_sent(call);
  call_begun(call);
}

void creation_after(struct mpi_call *call) {
  word made = mpi_handle_at(call_get(call, NEW_COMMUNICATOR), 0);
  if (call->communicator) {
    communicator_derive(made, call->communicator, call->outgoing.turn, call->function->flags & MPI_DUPLICATES);
    call_begun(call);
  } else {
    communicator_adopt(made, (uint32_t)call_get(call, SEND_TAG));
  }
}

/* Recorded at once, since some programs never return from it. */
void finalize_before(struct mpi_call *call) {
  const struct communicator *world = communicator_find(mpi_abi.world);
  if (!world) return;
  call->outgoing = (struct transfer){.kind = DP_MPI_COLLECTIVE,
                                     .peer = DP_MPI_UNKNOWN,
                                     .tag = world->shape.size,
                                     .communicator = DP_MPI_FINALIZE,
                                     .turn = 1};
  transfer_await(call, &call->outgoing);
  call_begun(call);
  MPI_SHARED;
  struct dp_mpi_communicator *record = mpi_record_take(DP_MPI_COMMUNICATORS);
  if (record) *record = (struct dp_mpi_communicator){DP_MPI_FINALIZE, 1, world->record->members};
}
