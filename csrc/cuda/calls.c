#include "cuda/calls.h"

#include "cuda/activity.h"
#include "cuda/callers.h"
#include "cuda/library.h"
#include "cuda/tracing.h"
#include "device/operations.h"
#include "device/records.h"

enum { MAX_FUNCTIONS = 1024, LAUNCH_FUNCTION = 307 };

#define ROLES(role, first, first_name, last, last_name) [(first)...(last)] = CALL_##role,
static const uint8_t roles[MAX_FUNCTIONS] = {CUDA_CALLS(ROLES) CUDA_13_CALLS(ROLES)};

static THREAD_LOCAL struct {
  unsigned depth;     /* the driver may call its own functions */
  unsigned open_kind; /* of the span that the outermost call began, or 0 */
  unsigned captures;  /* while a graph is captured, nothing that is launched runs */
  uint64_t operation; /* the last that a call was tied to */
} calls;

/* An older CUPTI refuses the functions that it does not know. */
int calls_watch(void *subscriber) {
  for (uint32_t function = 0; function < MAX_FUNCTIONS; function++) {
    int error = roles[function] ? cupti.EnableCallback(1, subscriber, CUPTI_ABI_DRIVER_DOMAIN, function) : 0;
    if (error && function == LAUNCH_FUNCTION) return error;
  }
  return 0;
}

static bool carries_out(enum call_role role, unsigned kind) {
  if (kind == DP_KERNEL) return role == CALL_KERNEL;
  if (kind == DP_OTHER_DATA_OP) return role == CALL_MEMSET;
  return kind >= DP_UPLOAD && kind <= DP_DEVICE_COPY && role >= CALL_UPLOAD && role <= CALL_COPY;
}

static struct operation describe(enum call_role role, const struct cupti_call *call) {
  static const uint8_t kinds[] = {
      [CALL_KERNEL] = DP_KERNEL,           [CALL_UPLOAD] = DP_UPLOAD,      [CALL_DOWNLOAD] = DP_DOWNLOAD,
      [CALL_DEVICE_COPY] = DP_DEVICE_COPY, [CALL_COPY] = DP_OTHER_DATA_OP, [CALL_GRAPH] = DP_OTHER_DATA_OP,
      [CALL_MEMSET] = DP_OTHER_DATA_OP,    [CALL_WAIT] = DP_WAIT};
  return (struct operation){.kind = kinds[role],
                            .model = DP_CUDA,
                            .timing = role == CALL_WAIT ? TIMING_WHOLE : TIMING_ENQUEUE,
                            .name = role == CALL_KERNEL                       ? call->kernel
                                    : role == CALL_MEMSET                     ? "memset"
                                    : role == CALL_COPY || role == CALL_GRAPH ? call->function
                                                                              : NULL,
                            .device = -1,
                            .stream = NO_STREAM,
                            .queue = NO_QUEUE};
}

static uint64_t begin_own(struct thread *thread, enum call_role role, const struct cupti_call *call) {
  struct operation operation = describe(role, call);
  operation.site = callers_site(&operation);
  if (!operation.site) return CALL_IS_LEFT_OUT;
  uint64_t handle = device_begin(thread, &operation);
  calls.open_kind = operation.kind;
  return role == CALL_COPY || role == CALL_GRAPH ? call_with_parts(operation.site) : handle;
}

/* Within a construct, the runtime also copies arguments and waits. That is the construct's time, and no operation. */
static uint64_t tie(enum call_role role, const struct cupti_call *call) {
  WRITING(thread);
  if (!thread) return CALL_IS_LEFT_OUT;
  unsigned kind = span_top(thread)->kind;
  if (thread->operation && carries_out(role, kind)) {
    bool continues = calls.operation == thread->operation;
    calls.operation = thread->operation;
    return thread->operation | (continues ? CALL_CONTINUES : 0);
  }
  bool is_runtimes =
      is_device(kind) || (is_offload(kind) && role != CALL_KERNEL) || (kind == DP_MPI && role == CALL_WAIT);
  return is_runtimes || calls.captures ? CALL_IS_LEFT_OUT : begin_own(thread, role, call);
}

static void on_enter(enum call_role role, const struct cupti_call *call) {
  if (role == CALL_BEGIN_CAPTURE || role == CALL_END_CAPTURE) {
    calls.captures += role == CALL_BEGIN_CAPTURE ? 1 : -(calls.captures > 0);
    return;
  }
  if (!thread_ensure()) return;
  tracing_expect_records();
  if (role == CALL_MANAGE) {
    activity_enable_migrations();
    return;
  }
  uint64_t operation = tie(role, call);
  if (role != CALL_WAIT) device_remember_id(call->correlation, operation);
}

/* These errors break the context for good: illegal addresses and instructions, a timeout, a failed assertion. */
static bool is_fault(int result) {
  return result == 700 || result == 702 || result == 710 || (result >= 714 && result <= 719);
}

static void on_leave(const struct cupti_call *call) {
  if (call->result && is_fault(*call->result)) tracing_note_fault();
  if (!calls.open_kind) return;
  WRITING_END(thread);
  if (thread) device_end(thread, calls.open_kind);
  calls.open_kind = 0;
}

void calls_on_driver_call(void *data, int domain, uint32_t function, const struct cupti_call *call) {
  (void)data;
  if (domain != CUPTI_ABI_DRIVER_DOMAIN || function >= MAX_FUNCTIONS || !roles[function]) return;
  if (call->site != CUPTI_ABI_ENTER) {
    if (calls.depth == 1) on_leave(call);
    if (calls.depth > 0) calls.depth--;
  } else if (calls.depth++ == 0 && tracing_is_on()) {
    on_enter(roles[function], call);
  }
}
