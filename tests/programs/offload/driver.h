// Calls NVIDIA's driver and libraries by name, so that building needs no CUDA.
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void *cuda_function(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_LAZY), *function = handle ? dlsym(handle, name) : NULL;
  if (!function) (void)fprintf(stderr, "%s\n", dlerror());
  if (!function) exit(4);
  return function;
}

#define CALL_IN(library, name, types, ...) \
  if (((int(*) types)cuda_function(library, name))(__VA_ARGS__) != 0) abort()
#define CUDA(name, types, ...) CALL_IN("libcuda.so.1", name, types, __VA_ARGS__)

static inline void pin(void *memory, size_t bytes) {
  CUDA("cuMemHostRegister_v2", (void *, size_t, unsigned), memory, bytes, 0);
}

static inline long clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (now.tv_sec * 1000000000) + now.tv_nsec;
}

// Times a stretch of a stream with CUDA events, and prints "NAME NANOSECONDS".
static void *events[2];

static inline void mark_stream(void *stream, int index) {
  if (!events[index]) CUDA("cuEventCreate", (void **, unsigned), &events[index], 0);
  CUDA("cuEventRecord", (void *, void *), events[index], stream);
}

static inline void print_since_mark(void *stream, const char *name) {
  float milliseconds = 0;
  mark_stream(stream, 1);
  CUDA("cuEventSynchronize", (void *), events[1]);
  CUDA("cuEventElapsedTime", (float *, void *, void *), &milliseconds, events[0], events[1]);
  printf("%s %.0f\n", name, milliseconds * 1e6);
}
