// The one device and its context.
#include <stdio.h>

#include "standin.h"

enum {
  MAX_THREADS_PER_BLOCK = 1,
  MAX_BLOCK_DIM_X = 2,
  MAX_GRID_DIM_X = 5,
  WARP_SIZE = 10,
  MAX_REGISTERS_PER_BLOCK = 12,
  CLOCK_RATE_KHZ = 13,
  GPU_OVERLAP = 15,
  MULTIPROCESSOR_COUNT = 16,
  CAN_MAP_HOST_MEMORY = 19,
  CONCURRENT_KERNELS = 31,
  MAX_THREADS_PER_MULTIPROCESSOR = 39,
  ASYNC_ENGINE_COUNT = 40,
  UNIFIED_ADDRESSING = 41,
  MAX_REGISTERS_PER_MULTIPROCESSOR = 82,
  COMPUTE_CAPABILITY_MAJOR = 75,
  MAX_SHARED_MEMORY_PER_MULTIPROCESSOR = 81,
  MAX_BLOCKS_PER_MULTIPROCESSOR = 106,
  RESERVED_SHARED_MEMORY_PER_BLOCK = 111,
  ATTRIBUTE_COUNT = 128,
};

// A small device, because the plugin allocates 128 KiB of stack for each warp that an OpenMP kernel could use.
static const int attributes[ATTRIBUTE_COUNT] = {
    [MAX_THREADS_PER_BLOCK] = 1024,
    [WARP_SIZE] = 32,
    [MAX_REGISTERS_PER_BLOCK] = 32768,
    [CLOCK_RATE_KHZ] = 1000000,
    [GPU_OVERLAP] = 1,
    [MULTIPROCESSOR_COUNT] = 1,
    [CAN_MAP_HOST_MEMORY] = 1,
    [CONCURRENT_KERNELS] = 1,
    [MAX_THREADS_PER_MULTIPROCESSOR] = 1024,
    [ASYNC_ENGINE_COUNT] = 2,
    [UNIFIED_ADDRESSING] = 1,
    [MAX_REGISTERS_PER_MULTIPROCESSOR] = 32768,
    [MAX_BLOCK_DIM_X] = 1024,
    [MAX_GRID_DIM_X] = INT32_MAX,
};

static const int h200_attributes[ATTRIBUTE_COUNT] = {
    [MULTIPROCESSOR_COUNT] = 132,         [MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
    [MAX_REGISTERS_PER_BLOCK] = 65536,    [MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
    [COMPUTE_CAPABILITY_MAJOR] = 9,       [MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
    [MAX_BLOCKS_PER_MULTIPROCESSOR] = 32, [RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
};

static char the_context;
static _Thread_local unsigned context_depth;

DRIVER_API cuInit(unsigned flags) {
  inject_tool();
  return CUDA_SUCCESS;
}

DRIVER_API cuDriverGetVersion(int *version) {
  *version = 12000;
  return CUDA_SUCCESS;
}

DRIVER_API cuGetErrorString(CUresult error, const char **text) {
  static _Thread_local char message[48];
  (void)snprintf(message, sizeof message, "stand-in driver's error %d", error);
  *text = message;
  return CUDA_SUCCESS;
}

DRIVER_API cuDeviceGetCount(int *count) {
  *count = 1;
  return CUDA_SUCCESS;
}

DRIVER_API cuDeviceGet(int *device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

DRIVER_API cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
  if (attribute >= ATTRIBUTE_COUNT) return CUDA_ERROR_INVALID_VALUE;
  *value = is_modelled() && h200_attributes[attribute] ? h200_attributes[attribute] : attributes[attribute];
  return CUDA_SUCCESS;
}

DRIVER_API cuDeviceGetName(char *name, int capacity, int device) {
  if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
  (void)snprintf(name, (size_t)capacity, "Stand-in GPU");
  return CUDA_SUCCESS;
}

DRIVER_API cuDeviceTotalMem(size_t *bytes, int device) {
  *bytes = DEVICE_MEMORY_BYTES;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuDeviceTotalMem);

DRIVER_API cuCtxCreate(void **context, unsigned flags, int device) {
  *context = &the_context;
  context_depth++;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuCtxCreate);

DRIVER_API cuCtxDestroy(void *context) {
  device_wait();
  context_depth = 0;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuCtxDestroy);

DRIVER_API cuCtxGetCurrent(void **context) {
  *context = context_depth ? &the_context : NULL;
  return CUDA_SUCCESS;
}

DRIVER_API cuCtxGetDevice(int *device) {
  if (inside_stream_callback()) return CUDA_ERROR_NOT_PERMITTED;
  *device = 0;
  return context_depth ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

DRIVER_API cuCtxPushCurrent(void *context) {
  context_depth++;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuCtxPushCurrent);

DRIVER_API cuCtxPopCurrent(void **context) {
  if (!context_depth) return CUDA_ERROR_INVALID_CONTEXT;
  context_depth--;
  if (context) *context = &the_context;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuCtxPopCurrent);

DRIVER_API cuCtxSynchronize(void) {
  if (inside_stream_callback()) return CUDA_ERROR_NOT_PERMITTED;
  TRACED("cuCtxSynchronize", NULL);
  device_wait();
  return sticky_error;
}
