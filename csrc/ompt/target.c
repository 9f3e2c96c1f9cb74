/* Target constructs and their operations, in the EMI form and in the older one. */
#include "device/allocations.h"
#include "device/hashes.h"
#include "device/records.h"
#include "ompt/callbacks.h"
#include "ompt/tracing.h"
#include "ompt/variables.h"

static void note_sighting(void) {
  if (!LOAD(sightings.target_reported)) PUBLISH(sightings.target_reported, true);
}

static bool is_nowait(int type) { return type >= OMPT_TARGET_NOWAIT && type <= OMPT_TARGET_UPDATE_NOWAIT; }

/* From the end of the construct's last operation until now. */
static void note_wait(struct thread *thread, const struct dp_frame *construct) {
  uint64_t since = thread->slot.block.end_tick;
  if (!construct->site || since == construct->start_tick || !device_queues_work((int64_t)construct->id)) return;
  uint64_t device = construct->id;
  if (span_begin_at(thread, DP_WAIT, site_under(construct->site, DP_WAIT, NULL), true, since)->site) {
    timeline_field(thread, DP_FIELD_DEVICE, device);
  }
  span_end(thread, DP_WAIT);
}

void on_target(int type, int endpoint, int device, uint64_t *task, uint64_t target_id, const void *codeptr) {
  (void)task, (void)target_id;
  static const char *const names[] = {
      [OMPT_TARGET_ENTER_DATA] = "enter data", [OMPT_TARGET_EXIT_DATA] = "exit data", [OMPT_TARGET_UPDATE] = "update"};
  WRITING(thread);
  if (!thread) return;
  note_sighting();
  int plain_type = is_nowait(type) ? type - OMPT_TARGET_NOWAIT + OMPT_TARGET : type;
  enum dp_kind kind = plain_type == OMPT_TARGET ? DP_COMPUTE : DP_DATA;
  if (endpoint & OMPT_SCOPE_BEGIN) {
    bool known = plain_type >= OMPT_TARGET && plain_type <= OMPT_TARGET_UPDATE;
    uint32_t site = callback_site(thread, kind, codeptr, known ? names[plain_type] : unknown_type_name(type));
    bool called = caused_by_last_call(kind, codeptr);
    struct dp_frame *frame = span_begin(thread, kind, site);
    frame->id = (uint64_t)device;
    frame->adapter_data = called ? (uintptr_t)last_call.stack : 0;
    if (frame->site) timeline_field(thread, DP_FIELD_DEVICE, (uint64_t)device);
  }
  if (endpoint & OMPT_SCOPE_END) {
    if (span_top(thread)->kind == kind) note_wait(thread, span_top(thread));
    span_end(thread, kind);
    /* The copies of a target task may run until that task ends. */
    if (span_top(thread)->kind != DP_TASK || !(is_nowait(type) || thread->role == DP_THREAD_HELPER)) {
      device_hash_all_arrived(thread);
    }
  }
}

void on_target_emi(int type, int endpoint, int device, uint64_t *task, uint64_t *target_task, uint64_t *target,
                   const void *codeptr) {
  (void)target_task, (void)target;
  on_target(type, endpoint, device, task, 0, codeptr);
}

struct data_op {
  int type;
  void *source;
  int source_device;
  void *destination;
  int destination_device;
  size_t bytes;
  const void *codeptr;
};

static bool is_async(int type) {
  return (type >= OMPT_TARGET_DATA_ALLOC_ASYNC && type <= OMPT_TARGET_DATA_DELETE_ASYNC) ||
         (type >= OMPT_TARGET_DATA_TRANSFER_ASYNC && type <= OMPT_TARGET_DATA_TRANSFER_RECT_ASYNC);
}

static int synchronous_type(int type) {
  return is_async(type) ? type - OMPT_TARGET_DATA_ALLOC_ASYNC + OMPT_TARGET_DATA_ALLOC : type;
}

/* Since OpenMP 6.0 a transfer's type does not give its direction. */
static int directed_type(const struct data_op *op) {
  int type = synchronous_type(op->type);
  if (type != OMPT_TARGET_DATA_TRANSFER && type != OMPT_TARGET_DATA_TRANSFER_RECT) return type;
  bool ends_on_device =
      is_known_device(op->destination_device) || device_allocation_at(op->destination_device, op->destination).start;
  return ends_on_device ? OMPT_TARGET_DATA_TRANSFER_TO_DEVICE : OMPT_TARGET_DATA_TRANSFER_FROM_DEVICE;
}

static struct operation classify(const struct data_op *op) {
  struct operation operation = {.model = DP_OPENMP,
                                .timing = is_async(op->type) ? TIMING_ENQUEUE : TIMING_WHOLE,
                                .device = op->destination_device,
                                .stream = NO_STREAM,
                                .queue = NO_QUEUE,
                                .bytes = op->bytes,
                                .host_address = op->source,
                                .device_address = op->destination};
  int type = directed_type(op);
  if (type == OMPT_TARGET_DATA_TRANSFER_FROM_DEVICE || type == OMPT_TARGET_DATA_DELETE) {
    operation.kind = type == OMPT_TARGET_DATA_DELETE ? DP_FREE : DP_DOWNLOAD;
    operation.device = op->source_device;
    operation.device_address = op->source;
    operation.host_address = type == OMPT_TARGET_DATA_DELETE ? NULL : op->destination;
  } else if (type == OMPT_TARGET_DATA_ALLOC || type == OMPT_TARGET_DATA_TRANSFER_TO_DEVICE) {
    operation.kind = type == OMPT_TARGET_DATA_ALLOC ? DP_ALLOC : DP_UPLOAD;
  } else {
    operation.kind = DP_OTHER_DATA_OP;
    operation.name = type == OMPT_TARGET_DATA_ASSOCIATE      ? "associate"
                     : type == OMPT_TARGET_DATA_DISASSOCIATE ? "disassociate"
                     : type == OMPT_TARGET_DATA_MEMSET       ? "memset"
                                                             : unknown_type_name(type);
  }
  /* Between two devices, what stands in the host's place is memory that some device allocated. */
  int other = operation.kind == DP_UPLOAD ? op->source_device : op->destination_device;
  if ((operation.kind == DP_UPLOAD || operation.kind == DP_DOWNLOAD) && is_known_device(other) &&
      device_allocation_at(other, operation.host_address).start) {
    operation.kind = DP_DEVICE_COPY;
    operation.host_address = NULL;
  }
  /* Its bytes do not lie together, so they have no hash. */
  if (synchronous_type(op->type) == OMPT_TARGET_DATA_TRANSFER_RECT) operation.host_address = NULL;
  return operation;
}

/* Fills in where it is and which variable it moves. */
static void describe(struct thread *thread, struct operation *operation, const void *codeptr,
                     char name[VARIABLE_NAME_SIZE]) {
  const struct dp_frame *construct = device_construct(thread);
  operation->parent = construct ? construct->site : callback_site(thread, DP_OTHER_DATA_OP, codeptr, NULL);
  if (operation->name) return;
  bool call_stands = construct && construct->adapter_data && construct->adapter_data == (uintptr_t)last_call.stack;
  bool named = call_stands && variable_name(&last_call, operation->host_address, operation->bytes, name);
  if (!named && operation->kind != DP_ALLOC) {
    struct allocation allocation = device_allocation_at(operation->device, operation->device_address);
    if (operation->kind == DP_FREE && allocation.start) operation->bytes = allocation.bytes;
    __builtin_memcpy(name, allocation.name, VARIABLE_NAME_SIZE);
    named = name[0] != '\0';
  }
  operation->name = named ? name : NULL;
}

static uint64_t begin_data_op(struct thread *thread, const struct data_op *op, bool timed) {
  char name[VARIABLE_NAME_SIZE];
  struct operation operation = classify(op);
  bool is_copy = operation.kind >= DP_UPLOAD && operation.kind <= DP_DEVICE_COPY;
  if (is_copy && device_queues_work(operation.device)) operation.timing = TIMING_ENQUEUE;
  if (!timed) operation.timing = TIMING_NONE;
  if (operation.kind == DP_ALLOC) operation.device_address = NULL;
  if (is_copy) device_expect_record(operation.device);
  describe(thread, &operation, op->codeptr, name);
  return device_begin(thread, &operation);
}

static void end_data_op(struct thread *thread, const struct data_op *op, bool timed) {
  char name[VARIABLE_NAME_SIZE];
  struct operation operation = classify(op);
  uint64_t handle = thread->operation;
  bool recorded = device_end(thread, operation.kind);
  if (operation.kind == DP_ALLOC) {
    if (recorded && operation.device_address) {
      timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)operation.device_address);
    }
    describe(thread, &operation, op->codeptr, name);
    device_allocated(&operation);
  } else if (operation.kind == DP_FREE) {
    device_released(operation.device, operation.device_address);
  } else if (operation.kind != DP_UPLOAD && operation.kind != DP_DOWNLOAD) {
    return;
  } else if (device_construct(thread)) {
    device_hash_queued(thread, handle, &operation);
  } else if (operation.kind == DP_UPLOAD || (timed && !is_async(op->type))) {
    device_hash_now(thread, handle, operation.host_address, operation.bytes);
  }
}

void on_target_data_op_emi(int endpoint, uint64_t *target_task, uint64_t *target, uint64_t *operation, int type,
                           void *source, int source_device, void *destination, int destination_device, size_t bytes,
                           const void *codeptr) {
  (void)target_task, (void)target;
  WRITING(thread);
  if (!thread) return;
  struct data_op op = {type, source, source_device, destination, destination_device, bytes, codeptr};
  if (endpoint & OMPT_SCOPE_BEGIN) {
    uint64_t handle = begin_data_op(thread, &op, !(endpoint & OMPT_SCOPE_END));
    if (operation) *operation = handle;
  }
  if (endpoint & OMPT_SCOPE_END) end_data_op(thread, &op, !(endpoint & OMPT_SCOPE_BEGIN));
}

void on_target_data_op(uint64_t target_id, uint64_t operation_id, int type, void *source, int source_device,
                       void *destination, int destination_device, size_t bytes, const void *codeptr) {
  uint64_t handle = 0;
  on_target_data_op_emi(OMPT_SCOPE_BEGIN | OMPT_SCOPE_END, NULL, &target_id, &handle, type, source, source_device,
                        destination, destination_device, bytes, codeptr);
  device_remember_id(operation_id, handle);
}

void on_target_submit_emi(int endpoint, uint64_t *target, uint64_t *operation, unsigned teams) {
  (void)target;
  WRITING(thread);
  if (!thread) return;
  if (endpoint & OMPT_SCOPE_BEGIN) {
    const struct dp_frame *construct = device_construct(thread);
    struct operation kernel = {.kind = DP_KERNEL,
                               .model = DP_OPENMP,
                               .parent = construct ? construct->site : callback_site(thread, DP_KERNEL, NULL, NULL),
                               .device = construct ? (int64_t)construct->id : -1,
                               .stream = NO_STREAM,
                               .queue = NO_QUEUE};
    if (device_queues_work(kernel.device)) kernel.timing = TIMING_ENQUEUE;
    if (endpoint & OMPT_SCOPE_END) kernel.timing = TIMING_NONE;
    device_expect_record(kernel.device);
    uint64_t handle = device_begin(thread, &kernel);
    if (handle_site(handle) && teams) timeline_field(thread, DP_FIELD_GANGS, teams);
    if (operation) *operation = handle;
  }
  if (endpoint & OMPT_SCOPE_END) device_end(thread, DP_KERNEL);
}

void on_target_submit(uint64_t target_id, uint64_t operation_id, unsigned teams) {
  uint64_t handle = 0;
  on_target_submit_emi(OMPT_SCOPE_BEGIN | OMPT_SCOPE_END, &target_id, &handle, teams);
  device_remember_id(operation_id, handle);
}

void on_target_map(uint64_t target_id, unsigned count, void **host, void **device, size_t *bytes, unsigned *flags,
                   const void *codeptr) {
  (void)target_id;
  for (unsigned i = 0; i < count; i++) {
    WRITING(thread);
    if (!callback_instant(thread, DP_MAP, codeptr, flags ? flags[i] : 0)) return;
    if (host) timeline_field(thread, DP_FIELD_HOST_ADDRESS, (uintptr_t)host[i]);
    if (device) timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)device[i]);
    if (bytes) timeline_field(thread, DP_FIELD_BYTES, bytes[i]);
  }
}

void on_target_map_emi(uint64_t *target, unsigned count, void **host, void **device, size_t *bytes, unsigned *flags,
                       const void *codeptr) {
  (void)target;
  on_target_map(0, count, host, device, bytes, flags, codeptr);
}
