#include "cuda/activity.h"

#include <stdio.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "cuda/calls.h"
#include "cuda/library.h"
#include "cuda/tracing.h"
#include "device/operations.h"
#include "device/records.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/spool.h"

enum { FEWEST_RECORDS = 8, MOST_RECORDS = 2048, RECORD_BYTES = 512, SMALLEST_BUFFER = 32 << 10, FILL_NS = 100000000 };

uint64_t activity_buffers_read;

static uint64_t read_clock(void *unused) {
  (void)unused;
  uint64_t time = 0;
  cupti.GetTimestamp(&time);
  return time;
}

/* CUPTI maps every device onto one clock of its own. */
static struct device_clock cupti_clock = {.read = read_clock, .id = DP_MAX_DEVICES, .is_unordered = true};

struct work {
  enum dp_kind kind;
  const char *name;
  uint32_t correlation; /* 0: no call caused it */
  struct device_report report;
};

static struct work kernel_of(const union cupti_record *record) {
  struct work work = {DP_KERNEL,
                      record->kernel.name,
                      record->kernel.correlation,
                      {.start = record->kernel.start, .end = record->kernel.end}};
  device_report_add(&work.report, DP_FIELD_GPU, record->kernel.device);
  device_report_add(&work.report, DP_FIELD_QUEUE, record->kernel.stream);
  for (int axis = 0; axis < 3; axis++) {
    uint32_t blocks = record->kernel.grid[axis], threads = record->kernel.block[axis];
    if (axis == 0 || blocks != 1) device_report_add(&work.report, DP_FIELD_GRID_X + axis, blocks);
    if (axis == 0 || threads != 1) device_report_add(&work.report, DP_FIELD_BLOCK_X + axis, threads);
  }
  device_report_add(&work.report, DP_FIELD_REGISTERS, record->kernel.registers);
  device_report_add(&work.report, DP_FIELD_SHARED_BYTES,
                    (uint64_t)record->kernel.static_shared + record->kernel.dynamic_shared);
  return work;
}

static struct work copy_of(const union cupti_record *record) {
  int direction = record->kind == CUPTI_ABI_MEMCPY ? record->copy.direction : 0;
  bool is_up = direction == CUPTI_ABI_HOST_TO_DEVICE || direction == CUPTI_ABI_HOST_TO_ARRAY;
  bool is_down = direction == CUPTI_ABI_DEVICE_TO_HOST || direction == CUPTI_ABI_ARRAY_TO_HOST;
  struct work work = {is_up     ? DP_UPLOAD
                      : is_down ? DP_DOWNLOAD
                                : DP_DEVICE_COPY,
                      NULL,
                      record->kind == CUPTI_ABI_PEER_MEMCPY ? record->copy.peer_correlation : record->copy.correlation,
                      {.start = record->copy.start, .end = record->copy.end, .bytes = record->copy.bytes}};
  if (record->kind == CUPTI_ABI_MEMSET) work.kind = DP_OTHER_DATA_OP, work.name = "memset";
  device_report_add(&work.report, DP_FIELD_GPU, record->copy.device);
  device_report_add(&work.report, DP_FIELD_QUEUE, record->copy.stream);
  int memory = is_up ? record->copy.source : is_down ? record->copy.destination : 0;
  if (memory == CUPTI_ABI_PAGEABLE || memory == CUPTI_ABI_PINNED) {
    device_report_add(&work.report, DP_FIELD_PINNED, memory == CUPTI_ABI_PINNED);
  }
  return work;
}

static struct work migration_of(const union cupti_record *record) {
  bool is_up = record->migration.direction == CUPTI_ABI_MIGRATED_UP;
  struct work work = {
      is_up ? DP_UPLOAD : DP_DOWNLOAD,
      "unified memory",
      0,
      {.start = record->migration.start, .end = record->migration.end, .bytes = record->migration.bytes}};
  device_report_add(&work.report, DP_FIELD_GPU, is_up ? record->migration.destination : record->migration.source);
  return work;
}

/* For work that had no call to itself: a graph's nodes, and migrations. Its span here takes no time. */
static uint64_t make_operation(const struct work *work, uint32_t parent) {
  WRITING(thread);
  if (!thread || (!parent && control_is_paused())) return CALL_IS_LEFT_OUT;
  struct site site = {.kind = work->kind,
                      .model = DP_CUDA,
                      .role = DP_ADDRESS_NONE,
                      .parent = parent,
                      .name = work->name,
                      .attributes = "{\"timing\":\"none\"}"};
  struct operation operation = {
      .kind = work->kind, .site = site_get_despite_pause(&site), .device = -1, .stream = NO_STREAM, .queue = NO_QUEUE};
  uint64_t interrupted = thread->operation, handle = device_begin(thread, &operation);
  device_end(thread, work->kind);
  thread->operation = interrupted;
  return handle;
}

static void note_work_in_flight(void) {
  remark("gpu_in_flight",
         "some work has no device times: it was still queued or running at the program's end, or the device had no "
         "memory left to time it");
}

static void record_work(struct work work) {
  uint64_t operation = work.correlation ? device_recall_id(work.correlation) : 0;
  if (operation == CALL_IS_LEFT_OUT) return;
  if (!operation && work.correlation && device_may_have_forgotten(work.correlation)) {
    ADD_SHARED(spool.process->device_records_unmatched, 1);
    return;
  }
  if (!(operation & HANDLE_VALID)) operation = make_operation(&work, handle_site(operation));
  if (!handle_site(operation)) return;
  if (!work.report.end) {
    note_work_in_flight();
    return;
  }
  /* A directive's runtime has told its bytes already. */
  if (site_model(handle_site(operation)) != DP_CUDA) work.report.bytes = 0;
  work.report.continues = operation & CALL_CONTINUES;
  device_record(&cupti_clock, operation & ~CALL_CONTINUES, &work.report);
}

static void read_record(const union cupti_record *record) {
  int kind = record->kind;
  if (kind == CUPTI_ABI_MEMCPY && record->copy.direction == CUPTI_ABI_HOST_TO_HOST) return;
  if (kind == CUPTI_ABI_KERNEL) record_work(kernel_of(record));
  if (kind == CUPTI_ABI_MEMCPY || kind == CUPTI_ABI_PEER_MEMCPY || kind == CUPTI_ABI_MEMSET)
    record_work(copy_of(record));
  if (kind == CUPTI_ABI_MIGRATION) record_work(migration_of(record));
}

/* CUPTI keeps a buffer while any of its work is unfinished, which on a busy device is until it is full. So each is
 * sized to fill in about a tenth of a second, and that is what a killed job loses. */
static void on_buffer_request(uint8_t **buffer, size_t *bytes, size_t *most_records) {
  static uint64_t records = FEWEST_RECORDS, last_ns;
  LOCKED;
  uint64_t now = clock_monotonic_ns(), fitting = records * FILL_NS / larger(now - last_ns, 1);
  last_ns = now;
  *most_records = records = larger(FEWEST_RECORDS, smaller(fitting, smaller(4 * records, MOST_RECORDS)));
  size_t size = larger(records * RECORD_BYTES, SMALLEST_BUFFER);
  *buffer = memory_take(size);
  *bytes = *buffer ? size : 0;
}

static void count_dropped(void) {
  static size_t total;
  size_t dropped = 0;
  if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) != 0 || !dropped) return;
  note_fact("device_records.dropped", "%zu", total += dropped);
}

static void on_buffer_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  (void)context, (void)stream, (void)size;
  GUARDED;
  if (used && tracing_is_on() && thread_ensure_helper()) {
    tracing_expect_records();
    device_clock_sample(&cupti_clock, false);
    union cupti_record *record = NULL;
    int error;
    while (!(error = cupti.ActivityGetNextRecord(buffer, used, &record))) read_record(record);
    if (error == CUPTI_ABI_INCOMPLETE_RECORD) note_work_in_flight();
    ADD_SHARED(activity_buffers_read, 1);
  }
  memory_give_back(buffer);
}

int activity_enable(void) {
  int error = cupti.ActivityRegisterCallbacks(on_buffer_request, on_buffer_complete);
  if (!error) error = cupti.ActivityEnable(CUPTI_ABI_KERNEL);
  if (!error) error = cupti.ActivityEnable(CUPTI_ABI_MEMCPY);
  if (error) return error;
  cupti.ActivityEnable(CUPTI_ABI_MEMSET);
  cupti.ActivityEnable(CUPTI_ABI_PEER_MEMCPY);
  return 0;
}

void activity_begin(void) { device_clock_sample(&cupti_clock, true); }

void activity_enable_migrations(void) {
  static bool has_tried;
  if (__atomic_exchange_n(&has_tried, true, __ATOMIC_ACQ_REL)) return;
  GUARDED;
  struct cupti_counter counters[] = {{CUPTI_ABI_ONE_DEVICE, CUPTI_ABI_MIGRATED_UP, 0, true},
                                     {CUPTI_ABI_ONE_DEVICE, CUPTI_ABI_MIGRATED_DOWN, 0, true}};
  int (*configure)(struct cupti_counter *, uint32_t) = cupti.ActivityConfigureUnifiedMemoryCounter;
  int error = configure ? configure(counters, COUNT_OF(counters)) : -1;
  if (!error) error = cupti.ActivityEnable(CUPTI_ABI_MIGRATION);
  if (!error) return;
  remark("no_migrations", "the program uses unified memory, whose migrations are not observable here (%s)",
         library_error_text(error));
}

static bool describe_device(int device) {
  char key[32], text[256];
  if (!driver.DeviceGetName || !driver.DeviceGetAttribute || driver.DeviceGetName(text, sizeof text, device) != 0) {
    return false;
  }
  snprintf(key, sizeof key, "gpu.%d.name", device);
  note_fact(key, "%s", text);
  int used = 0, value;
#define DESCRIBE(name, number, their_name)                    \
  if (driver.DeviceGetAttribute(&value, number, device) == 0) \
    used += snprintf(text + used, sizeof text - (size_t)used, " " #name "=%d", value);
  CUDA_ATTRIBUTES(DESCRIBE)
  snprintf(key, sizeof key, "gpu.%d.limits", device);
  note_fact(key, "%.*s", used, text);
  return true;
}

void activity_flush(uint32_t flags) {
  static int described;
  while (described < DP_MAX_DEVICES && describe_device(described)) described++;
  cupti.ActivityFlushAll(flags);
  count_dropped();
  if (flags & CUPTI_ABI_FLUSH_FORCED) device_clock_sample(&cupti_clock, true);
}
