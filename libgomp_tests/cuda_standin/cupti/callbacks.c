// The stand-in CUPTI's subscriber, clock and faults.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "standin.h"

#define FUNCTION(name) {#name, CUPTI_DRIVER_TRACE_CBID_##name}

static const struct {
  const char *name;
  CUpti_CallbackId id;
} functions[] = {
    FUNCTION(cuLaunchKernel),       FUNCTION(cuMemcpy),
    FUNCTION(cuMemcpyHtoD_v2),      FUNCTION(cuMemcpyHtoDAsync_v2),
    FUNCTION(cuMemcpyDtoH_v2),      FUNCTION(cuMemcpyDtoHAsync_v2),
    FUNCTION(cuMemcpyDtoDAsync_v2), FUNCTION(cuMemsetD8Async),
    FUNCTION(cuCtxSynchronize),     FUNCTION(cuStreamSynchronize),
    FUNCTION(cuEventSynchronize),   FUNCTION(cuMemAllocManaged),
    FUNCTION(cuGraphLaunch),        FUNCTION(cuStreamBeginCapture_v2),
    FUNCTION(cuStreamEndCapture),
};

static CUpti_CallbackFunc subscriber;
static void *subscriber_data;
static bool enabled[CUPTI_DRIVER_TRACE_CBID_SIZE];
static _Atomic bool is_torn_down;

bool has_fault(const char *name) {
  const char *fault = getenv("CUPTI_STANDIN_FAULT");
  return fault && strcmp(fault, name) == 0;
}

void check_usable(void) {
  CUdevice device = 0;
  if (is_torn_down || cuCtxGetDevice(&device) == CUDA_ERROR_NOT_PERMITTED) (void)raise(SIGSEGV);
}

static void tear_down(void) { is_torn_down = true; }

// Five seconds ahead, and it gains 100 ppm.
uint64_t device_time_at(uint64_t host_ns) { return 5000000000 + host_ns + (host_ns / 10000); }

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *timestamp = device_time_at(((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
  *version = has_fault("older") ? 17 : has_fault("newer") ? 140000 : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
  *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_NOT_SUPPORTED";
  return CUPTI_SUCCESS;
}

static void on_call(const Call *call, bool is_over, int result) {
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
    if (strcmp(functions[i].name, call->function) != 0 || !enabled[functions[i].id] || !subscriber) continue;
    CUpti_CallbackData data = {.callbackSite = is_over ? CUPTI_API_EXIT : CUPTI_API_ENTER,
                               .functionName = call->function,
                               .functionReturnValue = &result,
                               .symbolName = call->kernel,
                               .correlationId = call->correlation};
    subscriber(subscriber_data, CUPTI_CB_DOMAIN_DRIVER_API, functions[i].id, &data);
  }
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
  static const Tool tool = {on_call, on_submit, on_done};
  if (subscriber || has_fault("held")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  if (has_fault("mismatched") || atexit(tear_down) != 0) return CUPTI_ERROR_NOT_INITIALIZED;
  subscriber = callback;
  subscriber_data = data;
  *handle = (CUpti_SubscriberHandle)&tool;
  cuStandinAttach(&tool);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  subscriber = NULL;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE) return CUPTI_ERROR_INVALID_PARAMETER;
  enabled[id] = enable && !(has_fault("hidden-launches") && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  return CUPTI_SUCCESS;
}
