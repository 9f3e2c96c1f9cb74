// Compiles only if the library's own declarations agree with CUPTI's headers.
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>

#include "cuda/abi.h"
#include "same.h"

SAME(CUPTI_API_VERSION >= CUPTI_ABI_OLDEST_VERSION && CUPTI_API_VERSION <= CUPTI_ABI_NEWEST_VERSION, 1);
SAME(CUPTI_ABI_HAS_SUBSCRIBER, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(CUPTI_ABI_INCOMPLETE_RECORD, CUPTI_ERROR_INVALID_KIND);
SAME(CUPTI_ABI_DRIVER_DOMAIN, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(CUPTI_ABI_ENTER, CUPTI_API_ENTER);
SAME(CUPTI_ABI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(CUPTI_ABI_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(CUPTI_ABI_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(CUPTI_ABI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(CUPTI_ABI_PEER_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(CUPTI_ABI_MIGRATION, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
SAME(CUPTI_ABI_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(CUPTI_ABI_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(CUPTI_ABI_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(CUPTI_ABI_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(CUPTI_ABI_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(CUPTI_ABI_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(CUPTI_ABI_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
SAME(CUPTI_ABI_ONE_DEVICE, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE);
SAME(CUPTI_ABI_MIGRATED_UP, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD);
SAME(CUPTI_ABI_MIGRATED_DOWN, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH);
SAME(CUDA_ABI_NOT_PERMITTED, CUDA_ERROR_NOT_PERMITTED);

#define CALLS(role, first, first_name, last, last_name) \
  SAME(first, CUPTI_DRIVER_TRACE_CBID_##first_name);    \
  SAME(last, CUPTI_DRIVER_TRACE_CBID_##last_name);
CUDA_CALLS(CALLS)

#define ATTRIBUTE(name, number, their_name) SAME(number, CU_DEVICE_ATTRIBUTE_##their_name);
CUDA_ATTRIBUTES(ATTRIBUTE)

#define EXISTS(name, parameters) SAME(sizeof(&cupti##name), sizeof(void *));
CUPTI_FUNCTIONS(EXISTS)
CUPTI_OPTIONAL_FUNCTIONS(EXISTS)

SAME_FIELD(struct cupti_call, site, CUpti_CallbackData, callbackSite);
SAME_FIELD(struct cupti_call, function, CUpti_CallbackData, functionName);
SAME_FIELD(struct cupti_call, result, CUpti_CallbackData, functionReturnValue);
SAME_FIELD(struct cupti_call, kernel, CUpti_CallbackData, symbolName);
SAME_FIELD(struct cupti_call, correlation, CUpti_CallbackData, correlationId);

SAME(sizeof(struct cupti_counter), sizeof(CUpti_ActivityUnifiedMemoryCounterConfig));
SAME_FIELD(struct cupti_counter, direction, CUpti_ActivityUnifiedMemoryCounterConfig, kind);
SAME_FIELD(struct cupti_counter, enable, CUpti_ActivityUnifiedMemoryCounterConfig, enable);

#define FIELD(ours, type, theirs) SAME_FIELD(union cupti_record, ours, type, theirs)
#define WORK(part, type)              \
  FIELD(kind, type, kind);            \
  FIELD(part.start, type, start);     \
  FIELD(part.end, type, end);         \
  FIELD(part.device, type, deviceId); \
  FIELD(part.stream, type, streamId)

// The test names the newest record of each kind that the headers have.
#ifndef KERNEL
#define KERNEL CUpti_ActivityKernel9
#define MEMCPY CUpti_ActivityMemcpy5
#define MEMSET CUpti_ActivityMemset4
#define MEMCPYPTOP CUpti_ActivityMemcpyPtoP4
#define UNIFIEDMEMORYCOUNTER CUpti_ActivityUnifiedMemoryCounter2
#endif

WORK(kernel, KERNEL);
FIELD(kernel.correlation, KERNEL, correlationId);
FIELD(kernel.registers, KERNEL, registersPerThread);
FIELD(kernel.grid[0], KERNEL, gridX);
FIELD(kernel.grid[2], KERNEL, gridZ);
FIELD(kernel.block[0], KERNEL, blockX);
FIELD(kernel.block[2], KERNEL, blockZ);
FIELD(kernel.static_shared, KERNEL, staticSharedMemory);
FIELD(kernel.dynamic_shared, KERNEL, dynamicSharedMemory);
FIELD(kernel.name, KERNEL, name);

WORK(copy, MEMCPY);
FIELD(copy.correlation, MEMCPY, correlationId);
FIELD(copy.bytes, MEMCPY, bytes);
FIELD(copy.direction, MEMCPY, copyKind);
FIELD(copy.source, MEMCPY, srcKind);
FIELD(copy.destination, MEMCPY, dstKind);

WORK(copy, MEMSET);
FIELD(copy.correlation, MEMSET, correlationId);
FIELD(copy.bytes, MEMSET, bytes);

WORK(copy, MEMCPYPTOP);
FIELD(copy.peer_correlation, MEMCPYPTOP, correlationId);
FIELD(copy.bytes, MEMCPYPTOP, bytes);

FIELD(migration.direction, UNIFIEDMEMORYCOUNTER, counterKind);
FIELD(migration.bytes, UNIFIEDMEMORYCOUNTER, value);
FIELD(migration.start, UNIFIEDMEMORYCOUNTER, start);
FIELD(migration.end, UNIFIEDMEMORYCOUNTER, end);
FIELD(migration.source, UNIFIEDMEMORYCOUNTER, srcId);
FIELD(migration.destination, UNIFIEDMEMORYCOUNTER, dstId);

#if CUDA_VERSION >= 13000
CUDA_13_CALLS(CALLS)
#endif
