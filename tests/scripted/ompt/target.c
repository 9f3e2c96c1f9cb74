// Target constructs and their operations: callbacks on the host, and records from the device.
#include "../driver.h"
#include "../truth.h"
#include "runtime.h"

// The device works only in the middle of the host's begin and end, so that the host's times cannot pass for its own.
enum { LATENCY_US = 300, COPY_US = 500, FAULT_PERIOD = 4, REQUESTED_TEAMS = 64, GRANTED_TEAMS = 60 };

typedef struct {
  ompt_id_t id;
  int64_t start_ns;
  int64_t end_ns;
  int64_t device_start_ns;
  int64_t device_end_ns;
} Operation;

static struct {
  ompt_target_t kind;
  ompt_data_t data;
  const void *site;
  int line;
  int64_t start_ns;
} construct;

// Without EMI, the runtime numbers things itself.
static ompt_id_t next_id(void) {
  static ompt_id_t last = 1000;
  return ++last;
}

static void announce_target(ompt_scope_endpoint_t endpoint) {
  if (callbacks[ompt_callback_target_emi]) {
    NOTIFY(target_emi, construct.kind, endpoint, DEVICE, &initial_task, NULL, &construct.data, construct.site);
  } else {
    if (endpoint == ompt_scope_begin) construct.data.value = next_id();
    NOTIFY(target, construct.kind, endpoint, DEVICE, &initial_task, construct.data.value, construct.site);
  }
  // AMD's runtime gives these records no time.
  ompt_record_ompt_t record = {.type = ompt_callback_target, .target_id = construct.data.value};
  record.record.target = (ompt_record_target_t){construct.kind,       endpoint,      DEVICE, initial_task.value,
                                                construct.data.value, construct.site};
  trace(record, ompt_callback_target_emi);
}

void target_begin(int line, ompt_target_t kind) {
  construct = (__typeof__(construct)){kind, {0}, __builtin_return_address(0), line, now_ns()};
  announce_target(ompt_scope_begin);
}

void target_end(void) {
  driver_wait(0);
  announce_target(ompt_scope_end);
  truth_event("\"kind\": \"target\", \"line\": %d, \"value\": %d, \"start_ns\": %ld, \"end_ns\": %ld", construct.line,
              construct.kind, construct.start_ns, now_ns());
}

void target_map(void *host, void *device, size_t bytes, unsigned flags) {
  if (callbacks[ompt_callback_target_map_emi]) {
    NOTIFY(target_map_emi, &construct.data, 1, &host, &device, &bytes, &flags, construct.site);
  } else {
    NOTIFY(target_map, construct.data.value, 1, &host, &device, &bytes, &flags, construct.site);
  }
  truth_event("\"kind\": \"map\", \"line\": %d, \"value\": %u, \"bytes\": %zu", construct.line, flags, bytes);
}

static void run_on_device(Operation *operation, int64_t microseconds) {
  sleep_us(LATENCY_US);
  operation->device_start_ns = now_ns();
  sleep_us(microseconds);
  operation->device_end_ns = now_ns();
  sleep_us(LATENCY_US);
}

// Spoils every fourth kernel's record, if the quirks say so, and names the fault.
static const char *spoil(ompt_record_ompt_t *record) {
  static int kernels;
  ompt_record_target_kernel_t *details = &record->record.target_kernel;
  if (++kernels % FAULT_PERIOD != 0) return "";
  if (quirks.reversed_records) {
    ompt_device_time_t start = record->time;
    record->time = details->end_time;
    details->end_time = start;
    return "reversed";
  }
  if (quirks.bad_thread_ids) {
    record->thread_id = UINT64_MAX - (ompt_id_t)kernels;
    return "bad_thread_id";
  }
  if (quirks.unknown_ids) {
    record->target_id = details->host_op_id = kernels == FAULT_PERIOD ? ompt_id_none : UINT64_MAX - (ompt_id_t)kernels;
    return "unknown_id";
  }
  return "";
}

static ompt_record_ompt_t record_of(ompt_callbacks_t type, const Operation *operation) {
  return (ompt_record_ompt_t){
      .type = type, .time = device_time_at(operation->device_start_ns), .target_id = construct.data.value};
}

static void note(const char *kind, int value, size_t bytes, const Operation *operation, bool traced,
                 const char *fault) {
  truth_event(
      "\"kind\": \"%s\", \"line\": %d, \"value\": %d, \"bytes\": %zu, \"host_op_id\": %lu, \"start_ns\": %ld, "
      "\"end_ns\": %ld, \"device_start_ns\": %ld, \"device_end_ns\": %ld, \"traced\": %s, \"fault\": \"%s\"",
      kind, construct.line, value, bytes, operation->id, operation->start_ns, operation->end_ns,
      operation->device_start_ns, operation->device_end_ns, traced ? "true" : "false", fault);
}

void kernel(int64_t microseconds) {
  Operation operation = {.start_ns = now_ns()};
  if (callbacks[ompt_callback_target_submit_emi]) {
    NOTIFY(target_submit_emi, ompt_scope_begin, &construct.data, &operation.id, REQUESTED_TEAMS);
  } else {
    operation.id = next_id();
    NOTIFY(target_submit, construct.data.value, operation.id, REQUESTED_TEAMS);
  }
  driver_launch(0);
  run_on_device(&operation, microseconds);
  ompt_record_ompt_t record = record_of(ompt_callback_target_submit, &operation);
  record.record.target_kernel = (ompt_record_target_kernel_t){operation.id, REQUESTED_TEAMS, GRANTED_TEAMS,
                                                              device_time_at(operation.device_end_ns)};
  const char *fault = spoil(&record);
  // The record may reach the tool before the host's end does.
  bool traced = trace(record, ompt_callback_target_submit_emi);
  NOTIFY(target_submit_emi, ompt_scope_end, &construct.data, &operation.id, REQUESTED_TEAMS);
  operation.end_ns = now_ns();
  note("kernel", GRANTED_TEAMS, 0, &operation, traced, fault);
}

static const char *kind_of(int type) {
  static const char *const kinds[] = {"data_op", "alloc", "upload", "download", "free"};
  return kinds[type <= ompt_target_data_delete ? type : 0];
}

// As in libomptarget, a delete has no size and no destination.
static ompt_record_target_data_op_t describe(int type, void *host, void *device, size_t bytes) {
  if (type == ompt_target_data_delete) {
    return (ompt_record_target_data_op_t){0, type, device, DEVICE, NULL, -1, 0, 0, construct.site};
  }
  if (type == ompt_target_data_transfer_from_device) {
    return (ompt_record_target_data_op_t){0, type, device, DEVICE, host, HOST, bytes, 0, construct.site};
  }
  return (ompt_record_target_data_op_t){0, type, host, HOST, device, DEVICE, bytes, 0, construct.site};
}

static void announce_data(ompt_scope_endpoint_t endpoint, Operation *operation, ompt_record_target_data_op_t data) {
  if (endpoint == ompt_scope_begin && data.optype == ompt_target_data_alloc) data.dest_addr = NULL;
  if (callbacks[ompt_callback_target_data_op_emi]) {
    NOTIFY(target_data_op_emi, endpoint, NULL, &construct.data, &operation->id, data.optype, data.src_addr,
           data.src_device_num, data.dest_addr, data.dest_device_num, data.bytes, construct.site);
  } else if (endpoint == ompt_scope_begin) {
    operation->id = next_id();
    NOTIFY(target_data_op, construct.data.value, operation->id, data.optype, data.src_addr, data.src_device_num,
           data.dest_addr, data.dest_device_num, data.bytes, construct.site);
  }
}

static void operate(ompt_record_target_data_op_t data, size_t bytes) {
  Operation operation = {.start_ns = now_ns()};
  int type = (int)data.optype;
  announce_data(ompt_scope_begin, &operation, data);
  bool is_upload = type == ompt_target_data_transfer_to_device;
  if (is_upload || type == ompt_target_data_transfer_from_device) driver_copy(0, is_upload, bytes);
  run_on_device(&operation, COPY_US);
  data.host_op_id = operation.id;
  data.end_time = device_time_at(operation.device_end_ns);
  ompt_record_ompt_t record = record_of(ompt_callback_target_data_op, &operation);
  record.record.target_data_op = data;
  bool traced = trace(record, ompt_callback_target_data_op_emi);
  announce_data(ompt_scope_end, &operation, data);
  operation.end_ns = now_ns();
  note(kind_of(type), type, bytes, &operation, traced, "");
}

void data_operation(int type, void *host, void *device, size_t bytes) {
  operate(describe(type, host, device, bytes), bytes);
}

// In OpenMP 6.0 the host may be called -1.
void data_operation_to_host(int type, void *host, void *device, size_t bytes) {
  operate((ompt_record_target_data_op_t){0, type, device, DEVICE, host, -1, bytes, 0, construct.site}, bytes);
}
