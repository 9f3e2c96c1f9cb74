/* Devices, and the records that they trace into our buffers. */
#include "ompt/tracing.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "borrow/exit.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "cuda/cuda.h"
#include "device/operations.h"
#include "device/records.h"
#include "ompt/callbacks.h"
#include "ompt/ompt.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/spool.h"

enum { BUFFER_SIZE = 64 << 10 };

typedef void request_function(int number, void **buffer, size_t *bytes);
typedef void complete_function(int number, void *buffer, size_t bytes, uint64_t begin, int owned);

struct device {
  struct device_clock clock;
  void *handle;
  bool known;
  bool is_gpu;
  bool tracing;
  bool owes_records; /* it has had work since it was last flushed */
  bool is_stuck;
  uint64_t buffers_read;
  double (*translate)(void *device, uint64_t time);
  double (*host_seconds)(void);
  int (*flush)(void *device);
  int (*stop)(void *device);
  int (*advance)(void *device, void *buffer, size_t size, uint64_t current, uint64_t *next);
  const struct omp_record *(*get_record)(void *buffer, uint64_t current);
};

static struct device devices[DP_MAX_DEVICES];
static THREAD_LOCAL const void *buffer_in_progress;

static struct device *device_numbered(int number) {
  return (unsigned)number < DP_MAX_DEVICES ? &devices[number] : NULL;
}

bool is_known_device(int number) { return device_numbered(number) && LOAD(devices[number].known); }

bool device_queues_work(int64_t number) { return is_known_device((int)number) && devices[number].is_gpu; }

void device_expect_record(int64_t number) {
  if (is_known_device((int)number) && !LOAD(devices[number].owes_records)) PUBLISH(devices[number].owes_records, true);
}

static void on_buffer_request(int number, void **buffer, size_t *bytes) {
  (void)number;
  *buffer = memory_take(BUFFER_SIZE);
  *bytes = *buffer ? BUFFER_SIZE : 0;
}

static bool read_record(struct device *device, const struct omp_record *record) {
  bool is_kernel = record->type == OMPT_CALLBACK_TARGET_SUBMIT || record->type == OMPT_CALLBACK_TARGET_SUBMIT_EMI;
  if (!is_kernel && record->type != OMPT_CALLBACK_TARGET_DATA_OP && record->type != OMPT_CALLBACK_TARGET_DATA_OP_EMI) {
    return false;
  }
  uint64_t id = is_kernel ? record->kernel.host_op_id : record->data_op.host_op_id;
  uint64_t recalled = device_recall_id(id);
  device_record(&device->clock, recalled ? recalled : id,
                &(struct device_report){record->time, is_kernel ? record->kernel.end_time : record->data_op.end_time});
  return true;
}

static void read_buffer(struct device *device, void *buffer, size_t bytes, uint64_t cursor) {
  bool late = !LOAD(device->tracing);
  if (!late) device_clock_sample(&device->clock, false);
  /* A runtime that has delivered a buffer in ranges releases it in one more call, without bytes. */
  if (!buffer || (bytes == 0 && buffer != buffer_in_progress)) ADD_SHARED(spool.process->device_records_empty, 1);
  if (!buffer || bytes == 0) return;
  buffer_in_progress = buffer;
  ADD_SHARED(device->buffers_read, 1);
  /* Bounded, in case a cursor never reaches the end. */
  for (size_t left = bytes / offsetof(struct omp_record, kernel); left > 0; left--) {
    const struct omp_record *record = device->get_record(buffer, cursor);
    if (record && read_record(device, record) && late) ADD_SHARED(spool.process->device_records_late, 1);
    if (!device->advance(device->handle, buffer, bytes, cursor, &cursor)) break;
  }
}

static void on_buffer_complete(int number, void *buffer, size_t bytes, uint64_t begin, int owned) {
  GUARDED;
  struct device *device = device_numbered(number);
  if (device && device->get_record && thread_ensure_helper()) read_buffer(device, buffer, bytes, begin);
  if (!owned) return;
  buffer_in_progress = NULL;
  memory_give_back(buffer);
}

#define LOOK_UP(function, name) function = (__typeof__(function))lookup(name)

/* For a runtime that only translates device times: the one that it translates to now, by Newton's method. */
static uint64_t read_translated_clock(void *data) {
  enum { STEPS = 4, PROBE = 1 << 30 };
  const struct device *device = data;
  double now = device->host_seconds();
  uint64_t time = larger(LOAD(device->clock.origin), 1);
  for (int step = 0; step < STEPS; step++) {
    double seconds = device->translate(device->handle, time);
    double units = (now - seconds) / (device->translate(device->handle, time + PROBE) - seconds) * PROBE;
    if (!(units > -0x1p62 && units < 0x1p62)) return 0;
    if (units > -2 && units < 2) break;
    time += (uint64_t)(int64_t)units;
  }
  return time;
}

static void find_clock(struct device *device, omp_lookup lookup) {
  GUARDED;
  LOOK_UP(device->clock.read, "ompt_get_device_time");
  LOOK_UP(device->translate, "ompt_translate_time");
  device->clock.handle = device->handle;
  Dl_info runtime;
  if (device->clock.read || !device->translate || !dladdr((void *)lookup, &runtime)) return;
  /* The translation is to that runtime's own omp_get_wtime, and the process may hold another. */
  void *library = dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  *(void **)&device->host_seconds = dlsym(library ? library : RTLD_DEFAULT, "omp_get_wtime");
  if (library) dlclose(library);
  dlerror();
  if (!device->host_seconds) return;
  device->clock.read = read_translated_clock;
  device->clock.handle = device;
}

static bool start_tracing(struct device *device, omp_lookup lookup) {
  int (*enable)(void *, unsigned, unsigned) = (int (*)(void *, unsigned, unsigned))lookup("ompt_set_trace_ompt");
  int (*start)(void *, request_function *, complete_function *) =
      (int (*)(void *, request_function *, complete_function *))lookup("ompt_start_trace");
  LOOK_UP(device->flush, "ompt_flush_trace");
  LOOK_UP(device->stop, "ompt_stop_trace");
  LOOK_UP(device->advance, "ompt_advance_buffer_cursor");
  LOOK_UP(device->get_record, "ompt_get_record_ompt");
  if (!enable || !start || !device->advance || !device->get_record) return false;
  find_clock(device, lookup);
  if (enable(device->handle, 1, OMPT_CALLBACK_TARGET_DATA_OP_EMI) < OMPT_SET_SOMETIMES) {
    enable(device->handle, 1, OMPT_CALLBACK_TARGET_DATA_OP);
  }
  if (enable(device->handle, 1, OMPT_CALLBACK_TARGET_SUBMIT_EMI) < OMPT_SET_SOMETIMES) {
    enable(device->handle, 1, OMPT_CALLBACK_TARGET_SUBMIT);
  }
  PUBLISH(device->tracing, true);
  if (!start(device->handle, on_buffer_request, on_buffer_complete)) PUBLISH(device->tracing, false);
  return device->tracing;
}

static bool write_device_event(struct thread *thread, enum dp_kind kind, int number) {
  if (!thread || !span_instant(thread, kind, 0)) return false;
  timeline_field(thread, DP_FIELD_DEVICE, (uint64_t)number);
  return true;
}

static void note_device_event(enum dp_kind kind, int number) {
  WRITING(thread);
  write_device_event(thread, kind, number);
}

void on_device_initialize(int number, const char *type, void *handle, omp_lookup lookup, const char *documentation) {
  (void)documentation;
  note_device_event(DP_DEVICE_INITIALIZE, number);
  struct device *device = device_numbered(number);
  if (!device || !thread_ensure()) return;
  char key[32];
  snprintf(key, sizeof key, "device.%d", number);
  note_fact(key, "%s", type ? type : "");
  device->is_gpu = type && (strncmp(type, "sm_", 3) == 0 || strncmp(type, "gfx", 3) == 0);
  device->handle = handle;
  device->clock.id = number;
  PUBLISH(device->known, true);
  if (lookup && start_tracing(device, lookup)) {
    device_clock_sample(&device->clock, true);
  } else {
    cuda_start();
  }
}

static void flush(void *data) {
  struct device *device = data;
  if (device->flush) device->flush(device->handle);
  device_clock_sample(&device->clock, true);
}

static void stop(void *data) {
  struct device *device = data;
  if (device->stop) device->stop(device->handle);
}

/* Some runtimes never return from these calls, least of all when there is nothing to deliver. */
static void ask_device(struct device *device, void (*request)(void *)) {
  if (device->is_stuck || exit_call_with_patience(request, device, &device->buffers_read)) return;
  device->is_stuck = true;
  warn("device_stuck", "the last operations of a device have no device times: its runtime did not deliver them");
}

static void flush_device(struct device *device) {
  if (!LOAD(device->tracing) || !this_thread || !LOAD(device->owes_records)) return;
  PUBLISH(device->owes_records, false);
  ask_device(device, flush);
}

void ompt_flush_devices(void) {
  for (size_t i = 0; i < COUNT_OF(devices); i++) flush_device(&devices[i]);
}

void on_device_finalize(int number) {
  note_device_event(DP_DEVICE_FINALIZE, number);
  struct device *device = device_numbered(number);
  if (!device || !LOAD(device->tracing)) return;
  bool has_worked = LOAD(device->owes_records) || LOAD(device->buffers_read);
  flush_device(device);
  if (has_worked) ask_device(device, stop);
  PUBLISH(device->tracing, false);
}

void on_device_load(int number, const char *file, int64_t offset, void *address_in_file, size_t bytes, void *host,
                    void *device, uint64_t module) {
  (void)file, (void)offset, (void)address_in_file;
  WRITING(thread);
  if (!write_device_event(thread, DP_DEVICE_LOAD, number)) return;
  timeline_field(thread, DP_FIELD_BYTES, bytes);
  timeline_field(thread, DP_FIELD_HOST_ADDRESS, (uintptr_t)host);
  timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)device);
  timeline_field(thread, DP_FIELD_INSTANCE, module);
}

void on_device_unload(int number, uint64_t module) {
  WRITING(thread);
  if (write_device_event(thread, DP_DEVICE_UNLOAD, number)) timeline_field(thread, DP_FIELD_INSTANCE, module);
}
