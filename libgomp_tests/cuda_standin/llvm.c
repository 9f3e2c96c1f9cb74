// What only LLVM's CUDA plugin calls. It does not load unless all of these exist.
#include "standin.h"

DRIVER_API cuDevicePrimaryCtxRetain(void **context, int device) { return cuCtxCreate(context, 0, device); }

DRIVER_API cuDevicePrimaryCtxRelease(int device) { return cuCtxDestroy(NULL); }
ALSO_AS_V2(cuDevicePrimaryCtxRelease);

DRIVER_API cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) {
  *flags = 0;
  *is_active = 0;
  return CUDA_SUCCESS;
}

DRIVER_API cuCtxGetLimit(size_t *value, int limit) {
  *value = 1024;
  return CUDA_SUCCESS;
}

static CUresult accept(void) { return CUDA_SUCCESS; }
static CUresult refuse(void) { return CUDA_ERROR_NOT_SUPPORTED; }

#define ANSWER(function, name) DRIVER_API name(void) __attribute__((alias(#function)))

ANSWER(accept, cuDevicePrimaryCtxSetFlags_v2);
ANSWER(accept, cuCtxSetCurrent);
ANSWER(accept, cuCtxSetLimit);
ANSWER(refuse, cuCtxEnablePeerAccess);
ANSWER(refuse, cuDeviceCanAccessPeer);
ANSWER(refuse, cuMemAllocAsync);
ANSWER(refuse, cuMemFreeAsync);
ANSWER(refuse, cuMemcpyPeerAsync);
