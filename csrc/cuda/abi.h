/* The little of CUPTI's interface that we use. A test holds it against the headers of CUDA 12 and 13. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
  CUPTI_ABI_OLDEST_VERSION = 18, /* CUDA 12.0 */
  CUPTI_ABI_NEWEST_VERSION = 139999,
  CUPTI_ABI_INCOMPLETE_RECORD = 21,
  CUPTI_ABI_HAS_SUBSCRIBER = 39,
  CUPTI_ABI_DRIVER_DOMAIN = 1,
  CUPTI_ABI_ENTER = 0,
  CUPTI_ABI_FLUSH_FORCED = 1,

  CUPTI_ABI_MEMCPY = 1,
  CUPTI_ABI_MEMSET = 2,
  CUPTI_ABI_KERNEL = 10,
  CUPTI_ABI_PEER_MEMCPY = 22,
  CUPTI_ABI_MIGRATION = 25,

  CUPTI_ABI_HOST_TO_DEVICE = 1,
  CUPTI_ABI_DEVICE_TO_HOST = 2,
  CUPTI_ABI_HOST_TO_ARRAY = 3,
  CUPTI_ABI_ARRAY_TO_HOST = 4,
  CUPTI_ABI_HOST_TO_HOST = 9,
  CUPTI_ABI_PAGEABLE = 1,
  CUPTI_ABI_PINNED = 2,

  CUPTI_ABI_ONE_DEVICE = 1,
  CUPTI_ABI_MIGRATED_UP = 1,
  CUPTI_ABI_MIGRATED_DOWN = 2,

  CUDA_ABI_NOT_PERMITTED = 800,
};

enum call_role {
  CALL_OTHER,
  CALL_KERNEL,
  CALL_UPLOAD,
  CALL_DOWNLOAD,
  CALL_DEVICE_COPY,
  CALL_COPY, /* only the records tell its direction, or how many copies it makes */
  CALL_GRAPH,
  CALL_MEMSET,
  CALL_WAIT,
  CALL_BEGIN_CAPTURE,
  CALL_END_CAPTURE,
  CALL_MANAGE,
};

/* The driver's functions that we watch, as runs of consecutive numbers. */
#define CUDA_CALLS(X)                                                                       \
  X(KERNEL, 307, cuLaunchKernel, 307, cuLaunchKernel)                                       \
  X(KERNEL, 442, cuLaunchKernel_ptsz, 442, cuLaunchKernel_ptsz)                             \
  X(KERNEL, 477, cuLaunchCooperativeKernel, 478, cuLaunchCooperativeKernel_ptsz)            \
  X(KERNEL, 652, cuLaunchKernelEx, 653, cuLaunchKernelEx_ptsz)                              \
  X(UPLOAD, 276, cuMemcpyHtoD_v2, 277, cuMemcpyHtoDAsync_v2)                                \
  X(UPLOAD, 397, cuMemcpyHtoD_v2_ptds, 397, cuMemcpyHtoD_v2_ptds)                           \
  X(UPLOAD, 421, cuMemcpyHtoDAsync_v2_ptsz, 421, cuMemcpyHtoDAsync_v2_ptsz)                 \
  X(DOWNLOAD, 278, cuMemcpyDtoH_v2, 279, cuMemcpyDtoHAsync_v2)                              \
  X(DOWNLOAD, 398, cuMemcpyDtoH_v2_ptds, 398, cuMemcpyDtoH_v2_ptds)                         \
  X(DOWNLOAD, 422, cuMemcpyDtoHAsync_v2_ptsz, 422, cuMemcpyDtoHAsync_v2_ptsz)               \
  X(DEVICE_COPY, 280, cuMemcpyDtoD_v2, 281, cuMemcpyDtoDAsync_v2)                           \
  X(DEVICE_COPY, 399, cuMemcpyDtoD_v2_ptds, 399, cuMemcpyDtoD_v2_ptds)                      \
  X(DEVICE_COPY, 423, cuMemcpyDtoDAsync_v2_ptsz, 423, cuMemcpyDtoDAsync_v2_ptsz)            \
  X(COPY, 282, cuMemcpyAtoH_v2, 293, cuMemcpyHtoAAsync_v2)                                  \
  X(COPY, 305, cuMemcpy, 306, cuMemcpyAsync)                                                \
  X(COPY, 318, cuMemcpyPeer, 321, cuMemcpy3DPeerAsync)                                      \
  X(COPY, 400, cuMemcpyDtoA_v2_ptds, 410, cuMemcpy3DPeer_ptds)                              \
  X(COPY, 418, cuMemcpyAsync_ptsz, 420, cuMemcpyAtoHAsync_v2_ptsz)                          \
  X(COPY, 424, cuMemcpy2DAsync_v2_ptsz, 427, cuMemcpy3DPeerAsync_ptsz)                      \
  X(COPY, 776, cuMemcpyBatchAsync, 779, cuMemcpy3DBatchAsync_ptsz)                          \
  X(GRAPH, 514, cuGraphLaunch, 515, cuGraphLaunch_ptsz)                                     \
  X(MEMSET, 216, cuMemsetD8Async, 226, cuMemsetD2D32Async)                                  \
  X(MEMSET, 249, cuMemsetD8_v2, 254, cuMemsetD2D32_v2)                                      \
  X(MEMSET, 411, cuMemsetD8_v2_ptds, 416, cuMemsetD2D32_v2_ptds)                            \
  X(MEMSET, 428, cuMemsetD8Async_ptsz, 433, cuMemsetD2D32Async_ptsz)                        \
  X(WAIT, 17, cuCtxSynchronize, 17, cuCtxSynchronize)                                       \
  X(WAIT, 121, cuEventSynchronize, 121, cuEventSynchronize)                                 \
  X(WAIT, 126, cuStreamSynchronize, 126, cuStreamSynchronize)                               \
  X(WAIT, 440, cuStreamSynchronize_ptsz, 440, cuStreamSynchronize_ptsz)                     \
  X(BEGIN_CAPTURE, 539, cuStreamBeginCapture_v2, 540, cuStreamBeginCapture_v2_ptsz)         \
  X(BEGIN_CAPTURE, 720, cuStreamBeginCaptureToGraph, 721, cuStreamBeginCaptureToGraph_ptsz) \
  X(END_CAPTURE, 497, cuStreamEndCapture, 498, cuStreamEndCapture_ptsz)                     \
  X(MANAGE, 371, cuMemAllocManaged, 371, cuMemAllocManaged)

#define CUDA_13_CALLS(X)                                                 \
  X(COPY, 796, cuMemcpyBatchAsync_v2, 799, cuMemcpy3DBatchAsync_v2_ptsz) \
  X(WAIT, 800, cuCtxSynchronize_v2, 800, cuCtxSynchronize_v2)

/* What decides how many blocks a device runs at once. Python reads these names. */
#define CUDA_ATTRIBUTES(X)                                  \
  X(multiprocessors, 16, MULTIPROCESSOR_COUNT)              \
  X(threads, 39, MAX_THREADS_PER_MULTIPROCESSOR)            \
  X(generation, 75, COMPUTE_CAPABILITY_MAJOR)               \
  X(shared_bytes, 81, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  X(registers, 82, MAX_REGISTERS_PER_MULTIPROCESSOR)        \
  X(blocks, 106, MAX_BLOCKS_PER_MULTIPROCESSOR)             \
  X(reserved_bytes, 111, RESERVED_SHARED_MEMORY_PER_BLOCK)

struct cupti_call {
  int site;
  const char *function;
  const void *arguments;
  const int *result;
  const char *kernel;
  const void *unused[3];
  uint32_t correlation;
};

/* Each version adds to a record's end, and these are the starts. */
union cupti_record {
  int kind;
  struct {
    int kind;
    uint8_t direction, source, destination, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation, unused[3], peer_correlation;
  } copy; /* or a memset, without its direction and kinds of memory */
  struct {
    int kind;
    uint16_t configuration, registers;
    uint64_t caches, start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], static_shared, dynamic_shared, local[2], correlation;
    int64_t grid_id;
    const char *name;
  } kernel;
  struct {
    int kind, direction;
    uint64_t bytes, start, end, address;
    uint32_t source, destination;
  } migration;
};

struct cupti_counter {
  int scope, direction;
  uint32_t device, enable;
} __attribute__((aligned(8)));

typedef void cupti_callback(void *data, int domain, uint32_t function, const struct cupti_call *call);
typedef void cupti_request(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void cupti_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);

#define CUPTI_FUNCTIONS(X)                                             \
  X(Subscribe, (void **, cupti_callback *, void *))                    \
  X(Unsubscribe, (void *))                                             \
  X(EnableCallback, (uint32_t, void *, int, uint32_t))                 \
  X(GetTimestamp, (uint64_t *))                                        \
  X(ActivityRegisterCallbacks, (cupti_request *, cupti_complete *))    \
  X(ActivityEnable, (int))                                             \
  X(ActivityGetNextRecord, (uint8_t *, size_t, union cupti_record **)) \
  X(ActivityGetNumDroppedRecords, (void *, uint32_t, size_t *))        \
  X(ActivityFlushAll, (uint32_t))

#define CUPTI_OPTIONAL_FUNCTIONS(X)        \
  X(GetVersion, (uint32_t *))              \
  X(GetResultString, (int, const char **)) \
  X(ActivityConfigureUnifiedMemoryCounter, (struct cupti_counter *, uint32_t))

#define CUDA_FUNCTIONS(X)              \
  X(DriverGetVersion, (int *))         \
  X(CtxGetDevice, (int *))             \
  X(DeviceGetName, (char *, int, int)) \
  X(DeviceGetAttribute, (int *, int, int))

#define DECLARE_FUNCTION(name, parameters) int(*name) parameters;

struct cupti_functions {
  CUPTI_FUNCTIONS(DECLARE_FUNCTION)
  CUPTI_OPTIONAL_FUNCTIONS(DECLARE_FUNCTION)
};

struct driver_functions {
  CUDA_FUNCTIONS(DECLARE_FUNCTION)
};
