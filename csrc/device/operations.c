#include "device/operations.h"

#include "borrow/guard.h"

const struct dp_frame *device_construct(struct thread *thread) {
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    const struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind == DP_COMPUTE || frame->kind == DP_DATA) return frame;
    if (frame->kind != DP_IMPLICIT_DATA && !is_device(frame->kind)) break;
  }
  return NULL;
}

static uint32_t site_of(const struct operation *operation) {
  static const char *const attributes[] = {
      [TIMING_ENQUEUE] = "{\"timing\":\"enqueue\"}", [TIMING_NONE] = "{\"timing\":\"none\"}"};
  if (operation->site || !operation->parent) return operation->site;
  return site_get(&(struct site){.kind = operation->kind,
                                 .model = operation->model,
                                 .role = DP_ADDRESS_NONE,
                                 .parent = operation->parent,
                                 .name = operation->name,
                                 .attributes = attributes[operation->timing]});
}

uint64_t device_begin(struct thread *thread, const struct operation *operation) {
  uint32_t site = site_of(operation);
  uint64_t start = operation->since ? larger(operation->since, thread->slot.block.end_tick) : thread_now(thread);
  struct dp_frame *frame = span_begin_at(thread, operation->kind, site, true, start);
  uint64_t handle = handle_make(thread, frame->site, ++thread->operations_begun);
  frame->id = thread->operation = handle;
  if (!frame->site) return handle;
  thread->totals[frame->site].bytes += operation->bytes;
  timeline_field(thread, DP_FIELD_ID, handle_id(handle));
  timeline_field(thread, DP_FIELD_DEVICE, (uint64_t)operation->device);
  if (operation->stream != NO_STREAM) timeline_field(thread, DP_FIELD_STREAM, (uint64_t)operation->stream);
  if (operation->queue != NO_QUEUE) timeline_field(thread, DP_FIELD_QUEUE, (uint64_t)operation->queue);
  if (operation->bytes) timeline_field(thread, DP_FIELD_BYTES, operation->bytes);
  if (operation->host_address) timeline_field(thread, DP_FIELD_HOST_ADDRESS, (uintptr_t)operation->host_address);
  if (operation->device_address) timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)operation->device_address);
  return handle;
}

bool device_end(struct thread *thread, enum dp_kind kind) {
  thread->operation = 0;
  return span_end(thread, kind);
}

bool thread_ensure_helper(void) {
  if (this_thread) return true;
  GUARDED;
  struct thread *thread = thread_attach();
  if (thread) thread_describe(thread, DP_THREAD_HELPER);
  return thread != NULL;
}
