// Streams, their callbacks, and events.
#include <stdlib.h>

#include "standin.h"

enum { CU_STREAM_NON_BLOCKING = 1 };

typedef struct {
  uint64_t ticket;
  uint64_t time_ns;
} Event;

static _Thread_local bool in_callback;

bool inside_stream_callback(void) { return in_callback; }

DRIVER_API cuStreamCreate(CUstream *stream, unsigned flags) {
  *stream = stream_open(!(flags & CU_STREAM_NON_BLOCKING));
  return CUDA_SUCCESS;
}

DRIVER_API cuStreamDestroy(CUstream stream) {
  if (!stream) return CUDA_ERROR_INVALID_VALUE;
  stream_close(stream);
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuStreamDestroy);

DRIVER_API cuStreamQuery(CUstream stream) { return stream_is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; }

DRIVER_API cuStreamSynchronize(CUstream stream) {
  if (in_callback) return CUDA_ERROR_NOT_PERMITTED;
  TRACED("cuStreamSynchronize", NULL);
  stream_wait(stream);
  spend_us(5);
  return sticky_error;
}

static void run_callback(const Work *work) {
  in_callback = true;
  work->callback(work->stream, sticky_error, work->argument);
  in_callback = false;
}

DRIVER_API cuStreamAddCallback(CUstream stream, void (*callback)(CUstream, CUresult, void *), void *argument,
                               unsigned flags) {
  work_submit(
      (Work){.run = run_callback, .stream = stream, .callback = callback, .argument = argument, .needs_thread = true});
  return CUDA_SUCCESS;
}

DRIVER_API cuStreamWaitEvent(CUstream stream, const Event *event, unsigned flags) {
  work_submit((Work){.stream = stream, .after = event->ticket, .start_ns = event->time_ns});
  return CUDA_SUCCESS;
}

DRIVER_API cuEventCreate(Event **event, unsigned flags) {
  *event = calloc(1, sizeof **event);
  return *event ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void stamp_event(const Work *work) { ((Event *)work->argument)->time_ns = now_ns(); }

DRIVER_API cuEventRecord(Event *event, CUstream stream) {
  if (is_modelled()) event->time_ns = stream_busy_until(stream);
  event->ticket = work_submit((Work){.run = is_modelled() ? NULL : stamp_event, .stream = stream, .argument = event});
  return CUDA_SUCCESS;
}

DRIVER_API cuEventQuery(const Event *event) {
  return work_is_done(event->ticket) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

DRIVER_API cuEventSynchronize(const Event *event) {
  TRACED("cuEventSynchronize", NULL);
  work_wait(event->ticket);
  return CUDA_SUCCESS;
}

DRIVER_API cuEventElapsedTime(float *milliseconds, const Event *start, const Event *end) {
  if (!work_is_done(start->ticket) || !work_is_done(end->ticket)) return CUDA_ERROR_NOT_READY;
  *milliseconds = (float)(int64_t)(end->time_ns - start->time_ns) / 1e6F;
  return CUDA_SUCCESS;
}

DRIVER_API cuEventDestroy(Event *event) {
  work_wait(event->ticket);
  free(event);
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuEventDestroy);
