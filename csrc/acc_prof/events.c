/* Turns OpenACC's events into the spans that both models share. Runs under the runtime's lock: never call it back. */
#include "acc_prof/acc_prof.h"
#include "acc_prof/locate.h"
#include "cuda/cuda.h"
#include "device/allocations.h"
#include "device/hashes.h"
#include "spool/messages.h"

enum step { BEGINS = 1, ENDS = 2, BEGINS_AND_ENDS = 3, INSTANT = 4 };

#define PAIR(event, kind, ...) \
  [ACC_EV_##event##_START] = {kind, BEGINS, __VA_ARGS__}, [ACC_EV_##event##_END] = {kind, ENDS, __VA_ARGS__}

static const struct meaning {
  uint8_t kind;
  uint8_t step;
  bool has_subject; /* a variable or a kernel */
  const char *name;
} meanings[ACC_EV_LAST] = {
    PAIR(DEVICE_INIT, DP_DEVICE_INIT, false),
    PAIR(DEVICE_SHUTDOWN, DP_DEVICE_SHUTDOWN, false),
    [ACC_EV_RUNTIME_SHUTDOWN] = {DP_RUNTIME_SHUTDOWN, INSTANT},
    [ACC_EV_CREATE] = {DP_CREATE, INSTANT, true},
    [ACC_EV_DELETE] = {DP_DELETE, INSTANT, true},
    [ACC_EV_ALLOC] = {DP_ALLOC, BEGINS_AND_ENDS, true},
    [ACC_EV_FREE] = {DP_FREE, BEGINS_AND_ENDS, true},
    PAIR(ENTER_DATA, DP_DATA, false, "enter data"),
    PAIR(EXIT_DATA, DP_DATA, false, "exit data"),
    PAIR(UPDATE, DP_DATA, false, "update"),
    PAIR(COMPUTE_CONSTRUCT, DP_COMPUTE, false),
    PAIR(ENQUEUE_LAUNCH, DP_KERNEL, true),
    PAIR(ENQUEUE_UPLOAD, DP_UPLOAD, true),
    PAIR(ENQUEUE_DOWNLOAD, DP_DOWNLOAD, true),
    PAIR(WAIT, DP_WAIT, false),
};

static int64_t queue_of(const struct oacc_prof_info *prof) {
  return prof->async_queue < 0 ? NO_QUEUE : prof->async_queue;
}

HOT_INLINE void write_queue(struct thread *thread, struct acc_event event) {
  const struct oacc_prof_info *prof = event.prof;
  if (LIKELY(acc_stream(event) == NO_STREAM)) return;
  timeline_field(thread, DP_FIELD_STREAM, (uint64_t)acc_stream(event));
  if (queue_of(prof) != NO_QUEUE) timeline_field(thread, DP_FIELD_QUEUE, (uint64_t)prof->async_queue);
}

HOT_INLINE void write_handles(struct thread *thread, struct acc_event event) {
  const struct oacc_api_info *api = event.api;
  if (event.prof->thread_id >= 0) timeline_field(thread, DP_FIELD_RUNTIME_THREAD, (uint64_t)event.prof->thread_id);
  if (api->device_handle) timeline_field(thread, DP_FIELD_DEVICE_HANDLE, (uintptr_t)api->device_handle);
  if (api->context_handle) timeline_field(thread, DP_FIELD_CONTEXT_HANDLE, (uintptr_t)api->context_handle);
  if (api->async_handle) timeline_field(thread, DP_FIELD_ASYNC_HANDLE, (uintptr_t)api->async_handle);
}

/* The mapping phases of a compute construct are parts of it. NVIDIA's runtime reports them around the construct. */
static bool is_implicit_phase(struct acc_event event) {
  int construct = event.details->parent_construct;
  return event.details->implicit && event.prof->event_type != ACC_EV_UPDATE_START &&
         (construct == ACC_CONSTRUCT_PARALLEL || construct == ACC_CONSTRUCT_KERNELS ||
          construct == ACC_CONSTRUCT_SERIAL);
}

HOT_INLINE void begin_construct(struct thread *thread, struct acc_event event, enum dp_kind kind, const char *name) {
  if (kind == DP_DATA && is_implicit_phase(event)) kind = DP_IMPLICIT_DATA;
  struct dp_frame *frame = span_begin(thread, kind, acc_site(thread, event, kind, name));
  frame->flags = FRAME_OPENACC;
  if (!frame->site) return;
  write_queue(thread, event);
  write_handles(thread, event);
}

/* libgomp knows a construct's queue only at its end. */
HOT_INLINE void end_construct(struct thread *thread, struct acc_event event, enum dp_kind kind) {
  if (kind == DP_DATA && span_top(thread)->kind == DP_IMPLICIT_DATA) kind = DP_IMPLICIT_DATA;
  if (span_end(thread, kind)) write_queue(thread, event);
  if (UNLIKELY(thread->pending_hash_count) && acc_stream(event) == NO_STREAM) device_hash_arrived(thread, NO_STREAM);
}

static uint32_t place_of_operation(struct thread *thread, struct acc_event event) {
  const struct dp_frame *construct = event.prof->src_file ? NULL : device_construct(thread);
  return construct ? construct->site : acc_site(thread, event, DP_OTHER_DATA_OP, NULL);
}

static struct operation describe(struct thread *thread, struct acc_event event, const struct meaning *meaning) {
  struct operation operation = {.kind = meaning->kind,
                                .model = DP_OPENACC,
                                .device = event.prof->device_number,
                                .stream = acc_stream(event),
                                .queue = acc_stream(event) == NO_STREAM ? NO_QUEUE : queue_of(event.prof)};
  if (!meaning->has_subject) return operation;
  operation.name = event.details->name;
  operation.timing = meaning->step == BEGINS_AND_ENDS ? TIMING_NONE : TIMING_ENQUEUE;
  if (operation.kind == DP_KERNEL) {
    if (thread->launch_ends_late) operation.timing = TIMING_WHOLE;
    return operation;
  }
  operation.bytes = event.details->bytes == SIZE_MAX ? 0 : event.details->bytes;
  operation.host_address = event.details->host_ptr;
  operation.device_address = event.details->device_ptr;
  return operation;
}

static void begin_operation(struct thread *thread, struct acc_event event, struct operation *operation) {
  if (operation->kind == DP_FREE && !operation->bytes) {
    operation->bytes = device_allocation_at(operation->device, operation->device_address).bytes;
  }
  if (!handle_site(device_begin(thread, operation))) return;
  write_handles(thread, event);
  if (operation->kind != DP_KERNEL) return;
  if (event.details->num_gangs) timeline_field(thread, DP_FIELD_GANGS, event.details->num_gangs);
  if (event.details->num_workers) timeline_field(thread, DP_FIELD_WORKERS, event.details->num_workers);
  if (event.details->vector_length) timeline_field(thread, DP_FIELD_VECTOR, event.details->vector_length);
}

static void end_operation(struct thread *thread, const struct operation *operation) {
  if (operation->kind == DP_KERNEL && thread->launch_ends_late) return;
  uint64_t handle = thread->operation;
  device_end(thread, operation->kind);
  if (operation->kind == DP_ALLOC) {
    device_allocated(operation);
  } else if (operation->kind == DP_FREE) {
    device_released(operation->device, operation->device_address);
  } else if (operation->kind == DP_UPLOAD || operation->kind == DP_DOWNLOAD) {
    device_hash_queued(thread, handle, operation);
  } else if (operation->kind == DP_WAIT) {
    device_hash_arrived(thread, operation->stream);
  }
}

static void record_instant(struct thread *thread, struct acc_event event, const struct operation *operation) {
  if (!span_instant(thread, operation->kind, operation->site)) return;
  timeline_field(thread, DP_FIELD_DEVICE, (uint64_t)operation->device);
  if (operation->bytes) timeline_field(thread, DP_FIELD_BYTES, operation->bytes);
  if (operation->host_address) timeline_field(thread, DP_FIELD_HOST_ADDRESS, (uintptr_t)operation->host_address);
  if (operation->device_address) timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)operation->device_address);
  write_queue(thread, event);
  write_handles(thread, event);
}

static void record_operation(struct thread *thread, struct acc_event event, const struct meaning *meaning) {
  /* Starting a device is never asynchronous, so it shows the runtime's own number for that. */
  if (meaning->kind == DP_DEVICE_INIT && event.prof->async == -1) PUBLISH(acc_sync_is_minus_one, true);
  /* libgomp's only upload event is a kernel's argument block, and the hooks see its allocations better. */
  bool gcc_data = meaning->has_subject && meaning->kind != DP_KERNEL && acc_event_is_from_gcc(event);
  bool hooked = LOAD(sightings.gcc_plugin_hooked);
  if (gcc_data && hooked && meaning->step == BEGINS_AND_ENDS) return;
  if (gcc_data && !hooked) remark("no_copies", "copies are not observable: this libgomp's plugin could not be hooked");
  struct operation operation = describe(thread, event, meaning);
  if (gcc_data && operation.kind == DP_UPLOAD) operation.kind = DP_ARGUMENTS;
  if (meaning->step != ENDS) {
    operation.parent = place_of_operation(thread, event);
    operation.site = acc_operation_site(event, &operation);
  }
  if (meaning->step == INSTANT) record_instant(thread, event, &operation);
  if (meaning->step & BEGINS) begin_operation(thread, event, &operation);
  if (meaning->step & ENDS) end_operation(thread, &operation);
}

HOT_INLINE void record(struct thread *thread, struct acc_event event, const struct meaning *meaning) {
  if (LIKELY(meaning->kind == DP_COMPUTE)) {
    if (meaning->step == BEGINS) begin_construct(thread, event, DP_COMPUTE, NULL);
    if (meaning->step == ENDS) end_construct(thread, event, DP_COMPUTE);
  } else if (meaning->kind == DP_DATA) {
    if (meaning->step == BEGINS) begin_construct(thread, event, DP_DATA, meaning->name);
    if (meaning->step == ENDS) end_construct(thread, event, DP_DATA);
  } else {
    record_operation(thread, event, meaning);
  }
}

COLD static void record_partial(struct thread *thread, struct acc_event raw, const struct meaning *meaning) {
  struct acc_event_copies copies;
  record(thread, acc_event_complete(raw, &copies), meaning);
}

void acc_on_event(const struct oacc_prof_info *prof, const struct oacc_event_info *details,
                  const struct oacc_api_info *api) {
  if (UNLIKELY(!prof || prof->event_type < ACC_EV_DEVICE_INIT_START || prof->event_type >= ACC_EV_LAST)) return;
  if (UNLIKELY(prof->event_type == ACC_EV_DEVICE_INIT_END)) cuda_start();
  WRITING(thread);
  if (!thread) return;
  const struct meaning *meaning = &meanings[prof->event_type];
  struct acc_event event = {prof, details, api};
  if (LIKELY(acc_event_is_whole(event, meaning->has_subject ? (int)sizeof *details : ACC_OTHER_EVENT_BYTES))) {
    record(thread, event, meaning);
  } else {
    record_partial(thread, event, meaning);
  }
}
