// Device memory and copies.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum { ALIGNMENT = 256, MOST_STAGED_BYTES = 64 << 10, MOST_FILLED_BYTES = 128 << 20 };

typedef struct Block {
  void *start;
  size_t bytes;
  struct Block *next;
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Block *blocks;
static _Atomic size_t used_bytes;

// The link that points at the block around an address, or the list's end.
static Block **link_to(const void *address) {
  Block **link = &blocks;
  while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->bytes) link = &(*link)->next;
  return link;
}

// Its `start` is NULL if the address is not on the device.
static Block block_around(const void *address) {
  pthread_mutex_lock(&lock);
  const Block *found = *link_to(address);
  Block block = found ? *found : (Block){0};
  pthread_mutex_unlock(&lock);
  return block;
}

DRIVER_API cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  uint64_t start_ns = now_ns();
  if (bytes > DEVICE_MEMORY_BYTES - used_bytes || posix_memalign(address, ALIGNMENT, bytes) != 0) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  if (bytes <= MOST_FILLED_BYTES) memset(*address, 0xff, bytes);  // More is the stacks of a large device.
  spend_us(48);
  Block *block = malloc(sizeof *block);
  if (!block) abort();
  pthread_mutex_lock(&lock);
  *block = (Block){*address, bytes, blocks};
  blocks = block;
  pthread_mutex_unlock(&lock);
  used_bytes += bytes;
  log_activity((Activity){.kind = "alloc", .address = *address, .bytes = bytes}, 0, start_ns, now_ns());
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemAlloc);

DRIVER_API cuMemFree(CUdeviceptr address) {
  if (inside_stream_callback()) return CUDA_ERROR_NOT_PERMITTED;
  if (!address) return CUDA_SUCCESS;
  if (block_around(address).start != address) return CUDA_ERROR_INVALID_VALUE;
  device_wait();  // as CUDA does: queued work may still use the block
  pthread_mutex_lock(&lock);
  Block **link = link_to(address);
  Block *block = *link;
  if (block) *link = block->next;
  pthread_mutex_unlock(&lock);
  if (!block) return CUDA_ERROR_INVALID_VALUE;
  used_bytes -= block->bytes;
  log_activity((Activity){.kind = "free", .address = address, .bytes = block->bytes}, 0, now_ns(), now_ns());
  spend_us(48);
  free(block->start);
  free(block);
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemFree);

// The plugin learns from this call's refusal that it is inside a callback, and puts its free off.
DRIVER_API cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  if (inside_stream_callback()) return CUDA_ERROR_NOT_PERMITTED;
  Block block = block_around(address);
  if (!block.start) return CUDA_ERROR_NOT_FOUND;
  if (start) *start = block.start;
  if (bytes) *bytes = block.bytes;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemGetAddressRange);

DRIVER_API cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
  *free_bytes = DEVICE_MEMORY_BYTES - used_bytes;
  *total_bytes = DEVICE_MEMORY_BYTES;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemGetInfo);

static void run_copy(const Work *work) {
  memmove(work->destination, work->argument ? work->argument : work->source, work->activity.bytes);
  free(work->argument);
}

// CUDA reads a small upload's source at once, and libgomp relies on it: it queues scalars from a frame that then ends.
static void *stage(const void *source, size_t bytes) {
  if (bytes > MOST_STAGED_BYTES || work_will_write(source, bytes)) return NULL;
  void *staged = malloc(bytes);
  if (!staged) abort();
  return memcpy(staged, source, bytes);
}

// With unified addressing, the addresses tell the direction.
static CUresult copy_async(void *destination, const void *source, size_t bytes, CUstream stream) {
  if (bytes == 0) return CUDA_SUCCESS;
  bool to_device = block_around(destination).start;
  bool from_device = block_around(source).start;
  if (!to_device && !from_device) return CUDA_ERROR_INVALID_VALUE;
  Activity activity = {.kind = "download",
                       .address = (CUdeviceptr)source,
                       .bytes = bytes,
                       .is_pinned = is_pinned(to_device ? source : destination)};
  if (to_device) {
    activity.kind = from_device ? "device_copy" : "upload";
    activity.address = destination;
  }
  work_submit((Work){.run = run_copy,
                     .stream = stream,
                     .activity = activity,
                     .destination = destination,
                     .source = source,
                     .argument = from_device ? NULL : stage(source, bytes)});
  return CUDA_SUCCESS;
}

static CUresult copy(void *destination, const void *source, size_t bytes) {
  if (inside_stream_callback()) return CUDA_ERROR_NOT_PERMITTED;
  CUresult result = copy_async(destination, source, bytes, NULL);
  stream_wait(NULL);
  return result;
}

#define COPY_AS(name, function)                                                               \
  extern __typeof__(function)(name) __attribute__((alias(#function), visibility("default"))); \
  ALSO_AS_V2(name)

#define COPY(name, traced_name)                                          \
  DRIVER_API name(void *destination, const void *source, size_t bytes) { \
    TRACED(traced_name, NULL);                                           \
    return copy(destination, source, bytes);                             \
  }                                                                      \
  ALSO_AS_V2(name)

#define ASYNC_COPY(name)                                                                  \
  DRIVER_API name(void *destination, const void *source, size_t bytes, CUstream stream) { \
    TRACED(#name "_v2", NULL);                                                            \
    return copy_async(destination, source, bytes, stream);                                \
  }                                                                                       \
  ALSO_AS_V2(name)

COPY(cuMemcpy, "cuMemcpy");
COPY(cuMemcpyHtoD, "cuMemcpyHtoD_v2");
COPY(cuMemcpyDtoH, "cuMemcpyDtoH_v2");
ASYNC_COPY(cuMemcpyHtoDAsync);
ASYNC_COPY(cuMemcpyDtoHAsync);
ASYNC_COPY(cuMemcpyDtoDAsync);

static void run_memset(const Work *work) {
  memset(work->destination, (int)(uintptr_t)work->source, work->activity.bytes);
}

DRIVER_API cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  TRACED("cuMemsetD8Async", NULL);
  work_submit((Work){.run = run_memset,
                     .stream = stream,
                     .activity = {.kind = "memset", .address = address, .bytes = bytes},
                     .destination = address,
                     .source = (const void *)(uintptr_t)value});
  return CUDA_SUCCESS;
}

// GCC 14's plugin does not load without these, but only omp_target_memcpy_rect calls them.
static CUresult copy_strided(const void *description) { return CUDA_ERROR_NOT_SUPPORTED; }

COPY_AS(cuMemcpy2D, copy_strided);
COPY_AS(cuMemcpy2DUnaligned, copy_strided);
COPY_AS(cuMemcpy3D, copy_strided);
