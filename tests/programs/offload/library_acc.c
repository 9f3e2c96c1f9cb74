// Work that no directive launches. Usage: library CASE ROUNDS SIZE. CUBLAS names that library.
#include <openacc.h>
#include <string.h>

#include "driver.h"
#include "offload.h"

#define CUBLAS(name, types, ...) CALL_IN(getenv("CUBLAS"), name, types, __VA_ARGS__)
#define GEMM_TYPES (void *, int, int, int, int, int, double *, double *, int, double *, int, double *, double *, int)

enum { FEW = 8, BYTES = 1 << 20, MANAGED_BYTES = 8 << 20 };

static void *handle;

static void multiply(double *a, double *c, int n) {
  double one = 1, zero = 0;
#pragma acc host_data use_device(a, c)
  CUBLAS("cublasDgemm_v2", GEMM_TYPES, handle, 0, 0, n, n, n, &one, a, n, a, n, &zero, c, n);  // @product
}

static void touch(double *c) {
#pragma acc parallel loop present(c[0 : FEW])  // @tiny
  for (long i = 0; i < FEW; i++) c[i] += 1;
}

// With "products" a tiny kernel follows each. With "queued" they go on a directive's queue, and nothing else runs.
static double multiply_often(int is_queued, long rounds, int n) {
  double *a = new_array((long)n * n, 3), *c = new_array((long)n * n, 1);
#pragma acc data create(a[0 : n * n]) copyout(c[0 : n * n])
  {
    CUBLAS("cublasCreate_v2", (void **), &handle);
    for (long round = 0; round < rounds; round++) {
      if (is_queued) {
#pragma acc update device(a[0 : n * n]) async(3)
        CUBLAS("cublasSetStream_v2", (void *, void *), handle, acc_get_cuda_stream(3));
      } else if (round == 0) {
#pragma acc update device(a[0 : n * n])
      }
      multiply(a, c, n);
      if (!is_queued) touch(c);
    }
#pragma acc wait
  }
  return sum(c, (long)n * n);
}

static double copy_by_hand(long rounds) {
  double *values = new_array(BYTES / sizeof(double), 7);
  void *device = acc_malloc(BYTES), *stream = NULL, *graph = NULL, *instance = NULL;
  CUDA("cuStreamCreate", (void **, unsigned), &stream, 1);
  CUDA("cuStreamBeginCapture_v2", (void *, int), stream, 1);
  CUDA("cuMemsetD8Async", (void *, unsigned char, size_t, void *), device, 0, BYTES / 4, stream);
  CUDA("cuStreamEndCapture", (void *, void **), stream, &graph);
  CUDA("cuGraphInstantiateWithFlags", (void **, void *, unsigned long long), &instance, graph, 0);
  for (long round = 0; round < rounds; round++) {
    CUDA("cuMemcpyHtoD_v2", (void *, void *, size_t), device, values, BYTES);                        // @upload
    CUDA("cuMemsetD8Async", (void *, unsigned char, size_t, void *), device, 0, BYTES / 2, stream);  // @memset
    CUDA("cuGraphLaunch", (void *, void *), instance, stream);                                       // @graph
    CUDA("cuStreamSynchronize", (void *), stream);                                                   // @wait
    CUDA("cuMemcpy", (void *, void *, size_t), values, device, BYTES);                               // @either_way
  }
  return sum(values, BYTES / sizeof(double));
}

static double use_managed_memory(void) {
  double *values = NULL;
  long n = MANAGED_BYTES / sizeof *values;
  CUDA("cuMemAllocManaged", (double **, size_t, unsigned), &values, MANAGED_BYTES, 1);
  for (long i = 0; i < n; i++) values[i] = 1;
#pragma acc parallel loop deviceptr(values)
  for (long i = 0; i < n; i++) values[i] += 1;
  return sum(values, n);
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  long rounds = argument(argc, argv, 2, 1);
  acc_init(acc_device_nvidia);
  if (strcmp(name, "by_hand") == 0) return report(copy_by_hand(rounds), 1);
  if (strcmp(name, "managed") == 0) return report(use_managed_memory(), 1);
  return report(multiply_often(strcmp(name, "queued") == 0, rounds, (int)argument(argc, argv, 3, 16)), 1);
}
