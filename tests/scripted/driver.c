#include "driver.h"

#include <stdlib.h>

enum { MOST_BYTES = 1 << 16, STREAMS = 3, BLOCKS = 528, THREADS = 128 };

#define WEAK __attribute__((weak)) int
WEAK cuMemAlloc(void **address, size_t bytes);
WEAK cuStreamCreate(void **stream, unsigned flags);
WEAK cuStreamSynchronize(void *stream);
WEAK cuModuleLoadData(void **module, const void *image);
WEAK cuModuleGetFunction(void **function, void *module, const char *name);
WEAK cuMemcpyHtoDAsync(void *to, const void *from, size_t bytes, void *stream);
WEAK cuMemcpyDtoHAsync(void *to, const void *from, size_t bytes, void *stream);
WEAK cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                    void **extra);

static void *streams[STREAMS], *function, *device_memory;
static char host_memory[MOST_BYTES];

void scripted_kernel(void *unused) { (void)unused; }

bool has_driver(void) {
  if (!cuMemAlloc || function) return function != NULL;
  void *module = NULL;
  for (int i = 0; i < STREAMS; i++) cuStreamCreate(&streams[i], 1);
  if (cuMemAlloc(&device_memory, MOST_BYTES) || cuModuleLoadData(&module, NULL)) abort();
  return cuModuleGetFunction(&function, module, "scripted_kernel") == 0;
}

void driver_launch(int stream) {
  if (has_driver())
    cuLaunchKernel(function, BLOCKS, 1, 1, THREADS, 1, 1, 0, streams[stream], (void *[]){&function}, NULL);
}

// In two parts, as a runtime that stages its copies does.
void driver_copy(int stream, bool is_upload, size_t bytes) {
  for (int part = 0; part < 2 && has_driver(); part++) {
    if (is_upload) cuMemcpyHtoDAsync(device_memory, host_memory, bytes / 2, streams[stream]);
    if (!is_upload) cuMemcpyDtoHAsync(host_memory, device_memory, bytes / 2, streams[stream]);
  }
}

void driver_wait(int stream) {
  if (has_driver()) cuStreamSynchronize(streams[stream]);
}
