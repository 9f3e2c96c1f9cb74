/* What each request stands for, from the call that makes it to the one that completes it. */
#include "base/hash.h"
#include "borrow/memory.h"
#include "mpi/call.h"
#include "mpi/records.h"

enum { BUCKETS = 4096, REQUESTS_AT_ONCE = 100, START_BITS = 24 };

struct request {
  struct request *next;
  word handle;
  struct transfer outgoing, incoming;
  uint32_t taking_site; /* for a matched message, of which only the bytes are left to count */
  int index;            /* among the handles of the call that has it */
  bool is_persistent, is_active, may_be_cancelled, is_over;
};

/* Live requests can share a handle, as small sends do, so each bucket is a queue. */
static struct {
  struct request *first, *last;
} buckets[BUCKETS];
static struct request *unused;

/* For the statuses that a program ignores, and for finding requests by their index. */
static struct scratch {
  size_t capacity;
  struct request **by_index;
  char *statuses;
} scratches[MAX_SLOTS];

static size_t bucket_of(word handle) { return hash_pair(handle, 0) % BUCKETS; }

static struct request *make_request(void) {
  struct request *fresh = unused ? NULL : memory_take(REQUESTS_AT_ONCE * sizeof *fresh);
  for (size_t i = 0; fresh && i < REQUESTS_AT_ONCE; i++) {
    fresh[i].next = unused;
    unused = &fresh[i];
  }
  struct request *request = unused;
  if (request) unused = request->next;
  return request;
}

/* One that stands for nothing is kept too, so that it is not taken for another with its handle. */
void request_add(struct mpi_call *call, word handle_address) {
  if (call->incoming.kind && call->incoming.sources) communicator_hold(call->incoming.sources);
  MPI_SHARED;
  struct request *request = make_request();
  if (!request) return;
  bool is_persistent = call->traits & MPI_IS_PERSISTENT;
  *request = (struct request){.handle = mpi_handle_at(handle_address, 0),
                              .outgoing = call->outgoing,
                              .incoming = call->incoming,
                              .taking_site = call->function->role == MPI_TAKE ? call->site : 0,
                              .is_persistent = is_persistent,
                              .is_active = !is_persistent};
  /* Members may start their persistent collectives in any order, so each counts its own turns. */
  if (is_persistent) request->outgoing.turn = hash_pair(request->outgoing.turn, 0) << START_BITS;
  size_t bucket = bucket_of(request->handle);
  *(buckets[bucket].first ? &buckets[bucket].last->next : &buckets[bucket].first) = request;
  buckets[bucket].last = request;
}

static struct request *take(word handle) {
  size_t bucket = bucket_of(handle);
  struct request *previous = NULL, *request = buckets[bucket].first;
  for (; request && request->handle != handle; request = request->next) previous = request;
  if (!request) return NULL;
  *(previous ? &previous->next : &buckets[bucket].first) = request->next;
  if (!request->next) buckets[bucket].last = previous;
  return request;
}

static int handle_count(const struct mpi_call *call) {
  int count = call_has(call, REQUEST_COUNT) ? (int)call_get(call, REQUEST_COUNT) : 1;
  return count > 0 && call_get(call, REQUESTS) ? count : 0;
}

static struct scratch *own_scratch(void) { return &scratches[this_thread->slot.block.slot]; }

static bool make_room(struct scratch *scratch, size_t count) {
  if (LIKELY(count <= scratch->capacity)) return true;
  memory_give_back((void *)scratch->by_index);
  scratch->by_index = (struct request **)memory_take(2 * count * (sizeof(struct request *) + MPI_LARGEST_STATUS));
  scratch->capacity = scratch->by_index ? 2 * count : 0;
  scratch->statuses = (char *)(scratch->by_index + scratch->capacity);
  return scratch->capacity != 0;
}

void requests_take(struct mpi_call *call) {
  struct scratch *scratch = own_scratch();
  int count = handle_count(call);
  if (!make_room(scratch, (size_t)count)) return;
  MPI_SHARED;
  for (int index = 0; index < count; index++) {
    struct request *request = scratch->by_index[index] = take(mpi_handle_at(call_get(call, REQUESTS), (size_t)index));
    if (!request) continue;
    request->index = index;
    request->next = call->requests;
    call->requests = request;
  }
}

/* In the order of the call's handles, which is the order in which messages match. */
#define FOR_EACH_REQUEST(request, call)                                                          \
  for (int index = 0, count = (call)->requests ? handle_count(call) : 0; index < count; index++) \
    for (struct request *request = own_scratch()->by_index[index]; request; request = NULL)

void requests_start(struct mpi_call *call) {
  requests_take(call);
  for (struct request *request = call->requests; request; request = request->next) {
    transfer_announce(&request->outgoing);
    transfer_announce(&request->incoming);
  }
}

void requests_started(struct mpi_call *call) {
  FOR_EACH_REQUEST(request, call) {
    request->is_active = true;
    request->outgoing.turn++;
    transfer_begun(call, &request->outgoing, true);
    transfer_begun(call, &request->incoming, true);
  }
}

void requests_await(struct mpi_call *call) {
  requests_take(call);
  int judged = 0;
  FOR_EACH_REQUEST(request, call) {
    if (request->incoming.kind || request->taking_site || request->may_be_cancelled) {
      call_supply_status(call, own_scratch()->statuses);
    }
    bool is_counted = !(request->is_persistent && request->outgoing.kind == DP_MPI_COLLECTIVE);
    judged += !request->is_active;
    if (!request->is_active || request->may_be_cancelled || !is_counted) continue;
    transfer_await(call, &request->outgoing);
    transfer_await(call, &request->incoming);
    judged += request->outgoing.kind || request->incoming.kind;
  }
  if (LIKELY(!(call->function->flags & MPI_NEEDS_ONE))) return;
  call->waits->needs_one = true;
  /* A request that we cannot judge may end the call. */
  for (int index = 0; index < handle_count(call); index++) {
    judged += mpi_handle_at(call_get(call, REQUESTS), (size_t)index) == mpi_abi.no_request;
  }
  if (judged < handle_count(call)) transfer_await(call, &(struct transfer){DP_MPI_PROBE, .peer = DP_MPI_UNKNOWN});
}

static void complete(struct request *request, word status) {
  if (!request || !request->is_active) return;
  if (request->may_be_cancelled && mpi_status_is_cancelled(status)) {
    transfer_cancelled(&request->outgoing);
    transfer_cancelled(&request->incoming);
  } else if (request->taking_site) {
    add_bytes(request->taking_site, mpi_status_bytes(status));
  } else {
    transfer_ended(&request->outgoing, 0);
    /* MPICH leaves the status of MPI_Isendrecv empty. */
    transfer_ended(&request->incoming, request->outgoing.kind ? 0 : status);
  }
  request->is_active = request->may_be_cancelled = false;
  request->is_over = !request->is_persistent;
}

void requests_completed(struct mpi_call *call) {
  if (!call->requests) return;
  const int *indices = (const int *)call_get(call, INDICES), *completed = (const int *)call_get(call, COMPLETED_COUNT);
  int handles = handle_count(call);
  for (int i = 0, count = completed ? *completed : indices ? 1 : handles; i < count; i++) {
    int index = indices ? indices[i] : i;
    if (index < 0 || index >= handles) continue;
    complete(own_scratch()->by_index[index], call_get(call, STATUS) + (size_t)i * mpi_abi.status_size);
  }
}

void request_cancelled(struct mpi_call *call) {
  if (call->requests) call->requests->may_be_cancelled = call->requests->is_active;
}

void requests_return(struct mpi_call *call) {
  for (struct request *request = call->requests, *next; request; request = next) {
    next = request->next;
    /* A call that frees a request, or fails on it, changes its handle. */
    bool is_over =
        request->is_over || mpi_handle_at(call_get(call, REQUESTS), (size_t)request->index) != request->handle;
    if (is_over && request->incoming.kind && request->incoming.sources) communicator_release(request->incoming.sources);
    MPI_SHARED;
    size_t bucket = bucket_of(request->handle);
    struct request **list = is_over ? &unused : &buckets[bucket].first;
    if (!is_over && !*list) buckets[bucket].last = request;
    request->next = *list;
    *list = request;
  }
}
