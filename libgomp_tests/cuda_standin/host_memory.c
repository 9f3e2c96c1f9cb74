// Host memory that the driver knows of: pinned, or managed.
#include <stdlib.h>

#include "standin.h"

enum { ALIGNMENT = 256, MOST_RANGES = 64, MIGRATION_BYTES = 2 << 20 };

static struct {
  uintptr_t start;
  size_t bytes;
} pinned[MOST_RANGES];
static _Atomic size_t pinned_count;
static _Atomic size_t unmigrated_bytes;

bool is_pinned(const void *address) {
  for (size_t i = 0; i < pinned_count && i < MOST_RANGES; i++) {
    if ((uintptr_t)address - pinned[i].start < pinned[i].bytes) return true;
  }
  return false;
}

DRIVER_API cuMemHostRegister(void *address, size_t bytes, unsigned flags) {
  size_t index = pinned_count++ % MOST_RANGES;
  pinned[index].start = (uintptr_t)address;
  pinned[index].bytes = bytes;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemHostRegister);

DRIVER_API cuMemAllocHost(void **address, size_t bytes) {
  if (posix_memalign(address, ALIGNMENT, bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  return cuMemHostRegister(*address, bytes, 0);
}
ALSO_AS_V2(cuMemAllocHost);

DRIVER_API cuMemHostAlloc(void **address, size_t bytes, unsigned flags) { return cuMemAllocHost(address, bytes); }

DRIVER_API cuMemFreeHost(void *address) {
  for (size_t i = 0; i < MOST_RANGES; i++) {
    if (pinned[i].start == (uintptr_t)address) pinned[i].bytes = 0;
  }
  free(address);
  return CUDA_SUCCESS;
}

DRIVER_API cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) {
  *address = host;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuMemHostGetDevicePointer);

DRIVER_API cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  TRACED("cuMemAllocManaged", NULL);
  unmigrated_bytes += bytes;
  return posix_memalign(address, ALIGNMENT, bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

// The next kernel is taken to touch all that was allocated.
void migrate_managed_memory(CUstream stream) {
  for (size_t left = unmigrated_bytes, bytes; left > 0; left -= bytes, unmigrated_bytes -= bytes) {
    bytes = left < MIGRATION_BYTES ? left : MIGRATION_BYTES;
    work_submit((Work){.stream = stream, .activity = {.kind = "migration", .bytes = bytes}});
  }
}
