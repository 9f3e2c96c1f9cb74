// Enough of a libgomp from a later GCC to be taken for one. It loads a plugin, as libgomp does, and uses it once.
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }
void GOMP_parallel_start(void) {}
void GOMP_parallel(void (*body)(void *), void *data) { body(data); }
void GOMP_barrier_ext(int kind) { printf("barrier %d\n", kind); }
void GOMP_taskwait(int first, int second) { printf("taskwait %d %d\n", first, second); }

#define CALL(name, type, ...) ((type)dlsym(plugin, "GOMP_OFFLOAD_" name))(__VA_ARGS__)
typedef long (*function)(long, ...);

void offload(const char *path) {
  static int session = 42;
  void *plugin = dlopen(path, RTLD_NOW);
  if (dlsym(plugin, "GOMP_OFFLOAD_session_start")) CALL("run", function, (long)&session);
  CALL("memset", function, 0, 0x1000L, 0, 100L);
  CALL("openacc_async_dev2dev", function, 0, 0x1000L, 0x2000L, 200L, &session);
  CALL("memcpy2d", function, -1, 0, 30L, 10L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 12L);
  CALL("memcpy3d", function, 0, -1, 4L, 10L, 10L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 17L);
}
