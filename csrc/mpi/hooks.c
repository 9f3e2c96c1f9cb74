#include "mpi/hooks.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "borrow/guard.h"
#include "mpi/cost.h"
#include "mpi/origin.h"
#include "mpi/records.h"
#include "mpi/spans.h"
#include "record/writer.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/spool.h"

static enum { NOT_STARTED, STARTING, RUNNING, OVER } phase;
/* The stack pointer of the thread's outermost call; else 0. Calls within it are a tool's, or MPI's own. */
static THREAD_LOCAL uintptr_t outermost_call;
static THREAD_LOCAL bool is_primary;

static void note_moment(const char *key) {
  note_fact(key, "%llu", (unsigned long long)(clock_now() - spool.process->start.tick));
}

/* Reading a file would start a thread of ours, which would be counted too. 0 if it is not known. */
static int count_threads(void) {
  struct stat folder;
  return stat("/proc/self/task", &folder) == 0 && folder.st_nlink > 2 ? (int)folder.st_nlink - 2 : 0;
}

/* MPI may have been started unseen, so this is asked at each call until it has. */
COLD static void start_if_running(void) {
  __typeof__(phase) expected = NOT_STARTED;
  if (!mpi_library_is_running() ||
      !__atomic_compare_exchange_n(&phase, &expected, STARTING, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    return;
  }
  int error_number = errno, threads = count_threads();
  errno = error_number;
  struct mpi_shape world = communicators_start();
  mpi_is_concurrent = mpi_allows_concurrent_calls();
  is_primary = true;
  GUARDED;
  note_fact("mpi.abi", "%s", mpi_abi.name);
  note_fact("mpi.rank", "%d", world.rank);
  note_fact("mpi.size", "%d", world.size);
  /* Any thread beyond these might send what a blocked call waits for. */
  if (mpi_is_concurrent) note_fact("mpi.threads", "%d", threads);
  note_moment("mpi.began");
  PUBLISH(phase, mpi_records_start(world.size) ? RUNNING : OVER);
}

static void forget_communicator(struct mpi_call *call) {
  word handle = call_get(call, NEW_COMMUNICATOR);
  if (handle) communicator_forget(mpi_handle_at(handle, 0));
}

static void finalize(struct mpi_call *call) {
  note_moment("mpi.ended");
  mpi_cost_note();
  finalize_before(call);
  PUBLISH(phase, OVER);
}

static void count_bytes(struct mpi_call *call) {
  add_bytes(call->site, mpi_bytes(call_count(call, SEND_COUNT), call_get(call, SEND_TYPE)));
}

/* These take the call's function again, so that a wrapper that knows it gets only its own steps. */
HOT_INLINE void prepare(struct mpi_call *call, const struct mpi_function *function) {
  enum mpi_role role = function->role;
  if (role == MPI_TRANSFER) messages_before(call);
  if (role == MPI_COMPLETE) requests_await(call);
  if (role == MPI_COLLECTIVE || role == MPI_CREATE) collective_before(call);
  if (role == MPI_START) requests_start(call);
  if (role == MPI_PROBE) probe_before(call);
  if (role == MPI_TAKE) take_before(call);
  if (role == MPI_CANCEL || role == MPI_FREE_REQUEST) requests_take(call);
  if (role == MPI_FREE_COMMUNICATOR) forget_communicator(call);
  if (role == MPI_FINALIZE) finalize(call);
}

static bool is_fruitless(const struct mpi_call *call) {
  if (call->function->role == MPI_COMPLETE && !call->requests) return true;
  return *(const int *)call_get(call, call_has(call, FLAG) ? FLAG : COMPLETED_COUNT) == 0;
}

HOT_INLINE void conclude(struct mpi_call *call, const struct mpi_function *function) {
  enum mpi_role role = function->role;
  if (UNLIKELY(function->flags & MPI_POLLS)) mpi_span_unfold(call);
  /* A communicator that was made unseen is now known to be valid. */
  if (UNLIKELY(!call->communicator) && call_has(call, COMMUNICATOR)) {
    call->communicator = communicator_adopt(call_get(call, COMMUNICATOR), 0);
    if (!call->communicator) return;
    prepare(call, function);
  }
  if (role == MPI_TRANSFER) messages_after(call);
  if (role == MPI_COMPLETE) requests_completed(call);
  if (role == MPI_COLLECTIVE) collective_after(call);
  if (role == MPI_START) requests_started(call);
  if (role == MPI_PROBE) probe_after(call);
  if (role == MPI_TAKE) take_after(call);
  if (role == MPI_CANCEL) request_cancelled(call);
  if (role == MPI_CREATE || role == MPI_CREATE_APART) creation_after(call);
  if (role == MPI_TIMED) count_bytes(call);
}

HOT_INLINE int call_target(const struct binding *binding, const struct mpi_call *call) {
  typedef int short_function(word, word, word, word, word, word, word);
  typedef int any_function(word, word, word, word, word, word, word, word, word, word, word, word, word);
  const word *a = call->arguments;
  if (call->is_short) return ((short_function *)binding->target)(a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
  return ((any_function *)binding->target)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12],
                                           a[13]);
}

HOT_INLINE int record(const struct binding *binding, struct mpi_call *call, const struct mpi_function *function) {
  struct mpi_stopwatch watch = mpi_stopwatch_for(is_primary && !(function->flags & MPI_POLLS));
  mpi_stopwatch_start(&watch);
  if (!mpi_span_begin(call, last_call.origin, is_primary || LOAD(phase) == NOT_STARTED)) {
    return call_target(binding, call);
  }
  if (UNLIKELY(LOAD(phase) == NOT_STARTED)) start_if_running();
  bool is_running = LOAD(phase) == RUNNING;
  if (LIKELY(is_running)) {
    if (call_has(call, COMMUNICATOR)) call->communicator = communicator_find(call_get(call, COMMUNICATOR));
    prepare(call, function);
  }
  mpi_stopwatch_stop(&watch);
  int error = call_target(binding, call);
  mpi_stopwatch_start(&watch);
  bool found_nothing = UNLIKELY(function->flags & MPI_POLLS) && !error && is_fruitless(call);
  if (LIKELY(is_running && !error && !found_nothing)) conclude(call, function);
  if (function->role != MPI_TRANSFER && call->requests) requests_return(call);
  if (UNLIKELY(function->role == MPI_INIT)) start_if_running();
  mpi_span_end(call, found_nothing);
  mpi_stopwatch_stop(&watch);
  if (UNLIKELY(watch.is_on)) mpi_cost_add(watch.ticks);
  return error;
}

HOT_INLINE int pass_on(const struct mpi_function *function, unsigned traits, word *arguments, bool is_short) {
  const struct binding *binding = noted_binding();
  _Alignas(8) char status[MPI_LARGEST_STATUS];
  struct mpi_call call;
  call.arguments = arguments;
  call.is_short = is_short;
  if (UNLIKELY(outermost_call)) {
    if (stack_pointer() < outermost_call) return call_target(binding, &call);
    mpi_span_abandon();
  }
  call.function = function;
  call.traits = traits;
  call.status = status;
  call.communicator = NULL;
  call.requests = NULL;
  call.outgoing.kind = call.incoming.kind = 0;
  call.outgoing.id = call.incoming.id = call.outgoing.turn = 0;
  outermost_call = stack_pointer();
  int error = record(binding, &call, function);
  outermost_call = 0;
  return error;
}

/* Every function takes only integers and pointers, so one wrapper serves all. Past a function's own arguments it reads
 * words of the caller's frame, and passes them on unused. */
static int wrapper(word a1, word a2, word a3, word a4, word a5, word a6, word a7, word a8, word a9, word a10, word a11,
                   word a12, word a13) {
  unsigned traits = noted_binding()->entry.traits;
  word arguments[] = {0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13};
  return pass_on(&mpi_functions[traits >> MPI_ROW_SHIFT], traits, arguments, false);
}

/* The same steps for one function, so that the compiler drops what does not apply to it. */
#define QUICK_WRAPPER(name, row, form)                                                      \
  HOT_PATH static int name(word a1, word a2, word a3, word a4, word a5, word a6, word a7) { \
    static const struct mpi_function function = row;                                        \
    return pass_on(&function, form, (word[]){0, a1, a2, a3, a4, a5, a6, a7}, true);         \
  }
QUICK_WRAPPER(send_wrapper, MPI_SEND_ROW, 0)
QUICK_WRAPPER(isend_wrapper, MPI_SEND_ROW, MPI_IS_IMMEDIATE)
QUICK_WRAPPER(recv_wrapper, MPI_RECEIVE_ROW, 0)
QUICK_WRAPPER(irecv_wrapper, MPI_RECEIVE_ROW, MPI_IS_IMMEDIATE)
QUICK_WRAPPER(wait_wrapper, MPI_WAIT_ROW, 0)
QUICK_WRAPPER(waitall_wrapper, MPI_WAIT_ALL_ROW, 0)

static void (*wrapper_for(const char *name))(void) {
  static const struct hook quick[] = {{"{,P}MPI_Send", .wrapper = WRAP(send_wrapper)},
                                      {"{,P}MPI_Isend", .wrapper = WRAP(isend_wrapper)},
                                      {"{,P}MPI_Recv", .wrapper = WRAP(recv_wrapper)},
                                      {"{,P}MPI_Irecv", .wrapper = WRAP(irecv_wrapper)},
                                      {"{,P}MPI_Wait", .wrapper = WRAP(wait_wrapper)},
                                      {"{,P}MPI_Waitall", .wrapper = WRAP(waitall_wrapper)},
                                      {"*", .wrapper = WRAP(wrapper)},
                                      {0}};
  return hook_for(quick, name)->wrapper;
}

static void *explain_unknown_abi(struct call *call) {
  (void)call;
  LOCKED;
  mpi_library_find();
  warn("unknown_mpi",
       "MPI calls are not recorded, and count as the program's own time: %s has neither Open MPI's ABI, nor MPICH's, "
       "nor the standard's",
       mpi_library_path());
  thread_ensure();
  return NULL;
}

/* Fortran's names have one case throughout, or name their binding. */
static bool is_fortran(const char *name) {
  return name[0] == 'm' || !strpbrk(name, "abcdefghijklmnopqrstuvwxyz") || strstr(name, "_f08") || strstr(name, "_fts");
}

static struct hook make_hook(const char *name) {
  LOCKED;
  unsigned traits = is_fortran(name) ? 0 : mpi_traits_of(name);
  if (!traits) return (struct hook){0};
  if (mpi_library_find()) return (struct hook){name, DP_MPI_CALL, traits, wrapper_for(name), NULL, FOR_ANY};
  bool starts = mpi_functions[traits >> MPI_ROW_SHIFT].role == MPI_INIT;
  return starts ? (struct hook){name, 0, ENTRY_UNNOTED, NULL, explain_unknown_abi, FOR_ANY} : (struct hook){0};
}

static struct hook make_fortran_hook(const char *name) {
  LOCKED;
  unsigned traits = is_fortran(name) && mpi_library_find() ? mpi_traits_of(name) : 0;
  if (!traits) return (struct hook){0};
  return (struct hook){name, 0, traits | ENTRY_UNNOTED, NULL, mpi_note_fortran_call, FOR_ANY};
}

/* MPICH's file calls go through the library's own imports. */
static bool is_client(const struct module *importer) { return !(importer->traits & MODULE_MPI); }

static const struct hook python_rows[] = {
    {"PyEval_SaveThread", 0, ENTRY_UNNOTED, NULL, mpi_note_python_line, FOR_ANY},
    {"PyEval_RestoreThread", 0, ENTRY_UNNOTED, NULL, mpi_forget_python_line, FOR_ANY},
    {0},
};

const struct hook_table mpi_hooks = {NULL, {"MPI_", "PMPI_"}, is_client, true, make_hook};
const struct hook_table mpi_fortran_hooks = {NULL, {"mpi_", "MPI_"}, is_programs_module, true, make_fortran_hook};
const struct hook_table mpi_python_hooks = {python_rows, {"PyEval_SaveThread", "PyEval_RestoreThread"}, mpi_is_mpi4py};
