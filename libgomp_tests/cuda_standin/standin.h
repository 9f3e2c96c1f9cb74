// The CUDA driver API's types and numbers, as far as GCC's and LLVM's plugins use them, and what these files share.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tool.h"

#define DRIVER_API __attribute__((visibility("default"))) CUresult

// A plugin asks for one name or the other, depending on the cuda.h that it was built with.
#define ALSO_AS_V2(name) extern __typeof__(name) name##_v2 __attribute__((alias(#name), visibility("default")))

typedef enum {
  CUDA_SUCCESS = 0,
  CUDA_ERROR_INVALID_VALUE = 1,
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_INVALID_DEVICE = 101,
  CUDA_ERROR_INVALID_CONTEXT = 201,
  CUDA_ERROR_NOT_FOUND = 500,
  CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700,
  CUDA_ERROR_NOT_PERMITTED = 800,
  CUDA_ERROR_NOT_SUPPORTED = 801,
} CUresult;

// An integer in the real API, which is passed in the same way.
typedef void *CUdeviceptr;
typedef struct Stream *CUstream;

#define DEVICE_MEMORY_BYTES ((size_t)16 << 30)

// One step of a stream. `run` may be NULL.
typedef struct Work {
  void (*run)(const struct Work *);
  CUstream stream;
  uint64_t after;     // ticket of work on another stream that must finish first, or 0
  Activity activity;  // logged if it has a kind
  void *destination;
  const void *source;
  void (*kernel)(void *);
  void (*callback)(CUstream, CUresult, void *);
  void *argument;
  bool needs_thread;  // it must not run on the caller's
  uint64_t start_ns;  // known in advance if times are modelled; given as the earliest
  uint64_t end_ns;
  void *record;  // the tool's
} Work;

// queue.c
CUstream stream_open(bool blocking);
void stream_close(CUstream stream);
bool stream_is_idle(CUstream stream);
void stream_wait(CUstream stream);
uint64_t work_submit(Work work);  // returns a ticket, never 0
bool work_is_done(uint64_t ticket);
void work_wait(uint64_t ticket);
void device_wait(void);
bool work_will_write(const void *start, size_t bytes);
uint64_t stream_busy_until(CUstream stream);

// tool.c
extern const Tool *_Atomic tool;
extern _Atomic CUresult sticky_error;
void inject_tool(void);
Call call_begin(const char *function, const char *kernel);
void call_end(const Call *call);
void *tool_submit(const Activity *activity, int stream);
#define TRACED(function, kernel) __attribute__((cleanup(call_end), unused)) Call call = call_begin(function, kernel)

// model.c
bool is_modelled(void);
uint64_t modelled_ns(const Activity *activity);
void wait_until(uint64_t time_ns);
void spend_us(unsigned microseconds);

// graphs.c
bool graph_captures(const Work *work);

// host_memory.c
bool is_pinned(const void *address);
void migrate_managed_memory(CUstream stream);

// streams.c
bool inside_stream_callback(void);

// device.c
DRIVER_API cuCtxCreate(void **context, unsigned flags, int device);
DRIVER_API cuCtxDestroy(void *context);

// memory.c
DRIVER_API cuMemAlloc(CUdeviceptr *address, size_t bytes);
DRIVER_API cuMemFree(CUdeviceptr address);

// symbols.c
typedef struct {
  void *address;  // NULL if there is no such symbol
  size_t bytes;
} Symbol;
Symbol find_host_symbol(const char *device_name);
size_t symbol_bytes_in(const void *image, const char *name);  // 0 if that ELF image lacks it

// log.c
uint64_t now_ns(void);
void log_activity(Activity activity, int stream, uint64_t start_ns, uint64_t end_ns);
