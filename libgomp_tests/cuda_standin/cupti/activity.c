// The stand-in CUPTI's records. As in the real one, a record gets its place when its work is queued, and a buffer is
// kept until all of its work is done. Buffers come only when they are flushed, the newest first, and are read
// backwards.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "standin.h"

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
#else
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy5 Copy;
#endif

enum { FIRST_STREAM = 7, DROP_PERIOD = 4 };

typedef struct Buffer {
  uint8_t *start;
  size_t bytes, capacity, count, unfinished;
  struct Buffer *older;
} Buffer;

typedef struct {
  union {
    CUpti_Activity any;
    Kernel kernel;
    Copy copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityUnifiedMemoryCounter3 migration;
  };
  Buffer *buffer;
} Record;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static Buffer *newest;
static size_t dropped;
static bool was_forced;  // buffers have then gone back with work unfinished

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
  request = on_request;
  complete = on_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (has_fault("unsupported")) return CUPTI_ERROR_NOT_SUPPORTED;
  enabled[kind] = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *counters,
                                                       uint32_t count) {
  bool is_valid = count > 0 && counters->kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
  return is_valid && !has_fault("no-migrations") ? CUPTI_SUCCESS : CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
}

static Kernel kernel_of(const Activity *activity) {
  return (Kernel){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                  .name = strdup(activity->name),  // It outlives its module.
                  .gridX = (int)activity->grid[0],
                  .gridY = (int)activity->grid[1],
                  .gridZ = (int)activity->grid[2],
                  .blockX = (int)activity->block[0],
                  .blockY = (int)activity->block[1],
                  .blockZ = (int)activity->block[2],
                  .registersPerThread = KERNEL_REGISTERS,
                  .dynamicSharedMemory = (int)activity->shared_bytes};
}

static Copy copy_of(const Activity *activity) {
  bool is_up = strcmp(activity->kind, "upload") == 0;
  bool is_down = strcmp(activity->kind, "download") == 0;
  uint8_t host = activity->is_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  return (Copy){.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                .copyKind = is_up     ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                            : is_down ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                      : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
                .srcKind = is_up ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                .dstKind = is_down ? host : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                .bytes = activity->bytes};
}

#define FROM_CALL(part) record.part.correlationId = correlation, record.part.streamId = FIRST_STREAM + (uint32_t)stream

static Record record_of(const Activity *activity, uint32_t correlation, int stream) {
  Record record;
  if (strcmp(activity->kind, "kernel") == 0) {
    record.kernel = kernel_of(activity);
    FROM_CALL(kernel);
  } else if (strcmp(activity->kind, "memset") == 0) {
    record.fill = (CUpti_ActivityMemset4){.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = activity->bytes};
    FROM_CALL(fill);
  } else if (strcmp(activity->kind, "migration") == 0) {
    record.migration = (CUpti_ActivityUnifiedMemoryCounter3){
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        .value = activity->bytes};
  } else {
    record.copy = copy_of(activity);
    FROM_CALL(copy);
  }
  return record;
}

static bool find_room(void) {
  if (newest && newest->count < newest->capacity) return true;
  Buffer fresh = {.older = newest};
  request(&fresh.start, &fresh.bytes, &fresh.capacity);
  size_t fitting = fresh.bytes / sizeof(Record);
  if (!fresh.capacity || fresh.capacity > fitting) fresh.capacity = fitting;
  if (!fresh.start || !fitting) return false;
  if (!(newest = malloc(sizeof *newest))) abort();
  *newest = fresh;
  return true;
}

void *on_submit(const Activity *activity, uint32_t correlation, int stream) {
  static _Atomic unsigned kernels;
  Record record = record_of(activity, correlation, stream);
  if (!enabled[record.any.kind]) return NULL;
  bool drops = activity->name && ++kernels % DROP_PERIOD == 0 && has_fault("dropping");
  Record *placed = NULL;
  pthread_mutex_lock(&lock);
  if (!drops && find_room()) {
    record.buffer = newest;
    newest->unfinished++;
    placed = memcpy((Record *)newest->start + newest->count++, &record, sizeof record);
  }
  dropped += !placed;
  pthread_mutex_unlock(&lock);
  return placed;
}

#define SET_TIMES(part) record->part.start = device_time_at(start_ns), record->part.end = device_time_at(end_ns)

void on_done(void *placed, uint64_t start_ns, uint64_t end_ns) {
  Record *record = placed;
  pthread_mutex_lock(&lock);
  if (!was_forced) {
    if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) SET_TIMES(kernel);
    if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMCPY) SET_TIMES(copy);
    if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMSET) SET_TIMES(fill);
    if (record->any.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) SET_TIMES(migration);
    record->buffer->unfinished--;
  }
  pthread_mutex_unlock(&lock);
}

static Buffer *take_buffer(bool is_forced) {
  pthread_mutex_lock(&lock);
  was_forced |= is_forced;
  Buffer **link = &newest;
  while (*link && (*link)->unfinished && !is_forced) link = &(*link)->older;
  Buffer *taken = *link;
  if (taken) *link = taken->older;
  pthread_mutex_unlock(&lock);
  return taken;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  check_usable();
  while (has_fault("stuck")) pause();
  for (Buffer *buffer; (buffer = take_buffer(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)); free(buffer)) {
    complete(NULL, 0, buffer->start, buffer->bytes, buffer->count * sizeof(Record));
  }
  check_usable();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t bytes, CUpti_Activity **record) {
  uint8_t *last = *record ? (uint8_t *)*record : buffer + bytes;
  if (last == buffer) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = (CUpti_Activity *)(last - sizeof(Record));
  bool is_incomplete = (*record)->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !((Kernel *)*record)->end;
  return is_incomplete && has_fault("incomplete") ? CUPTI_ERROR_INVALID_KIND : CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
  pthread_mutex_lock(&lock);
  *count = dropped;
  dropped = 0;
  pthread_mutex_unlock(&lock);
  return CUPTI_SUCCESS;
}
