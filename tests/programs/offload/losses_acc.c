// One planted loss, or its repair. Prints how long its loop took. Usage: losses CASE REPAIRED ROUNDS SIZE
#include <string.h>

#include "driver.h"
#include "offload.h"

enum { N = 1 << 16, FEW = 64, HOST_NS = 10000000 };

static void tiny(double *values) {
#pragma acc parallel loop present(values[0 : FEW])  // @tiny
  for (long i = 0; i < FEW; i++) values[i] += 1;
}

static void queued(double *values) {
#pragma acc parallel loop present(values[0 : FEW]) async
  for (long i = 0; i < FEW; i++) values[i] += 1;
}

#define SPIN_ON(values, spins)                                                                     \
  for (long i = 0; i < N; i++) {                                                                   \
    double value = (values)[i];                                                                    \
    _Pragma("acc loop seq") for (long turn = 0; turn < (spins); turn++) value = (value * 0.5) + 1; \
    (values)[i] = value;                                                                           \
  }

static void narrow(double *values, long spins) {
#pragma acc parallel loop gang vector num_gangs(2) present(values[0 : N])  // @narrow
  SPIN_ON(values, spins)
}

static void wide(double *values, long spins) {
#pragma acc parallel loop gang vector present(values[0 : N])  // @wide
  SPIN_ON(values, spins)
}

__attribute__((noinline)) static void prepare_on_host(void) {
  volatile double value = 0;
  for (long end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + HOST_NS; clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (int turn = 0; turn < 20000; turn++) value = (value * 0.5) + 1;
  }
}

static void move(double *values, long n) {
#pragma acc update device(values[0 : n])  // @upload
  tiny(values);
#pragma acc update self(values[0 : n])  // @download
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  long repaired = argument(argc, argv, 2, 0), rounds = argument(argc, argv, 3, 1), size = argument(argc, argv, 4, 1);
  long n = strcmp(name, "pageable") == 0 ? size : N;
  double *values = new_array(n, 7);
#pragma acc data create(values[0 : n])
  {
    if (n != N && repaired) pin(values, (size_t)n * sizeof *values);
    long start = clock_ns(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; round++) {
      if (strcmp(name, "tiny") == 0) (repaired ? queued : tiny)(values);
      if (strcmp(name, "narrow") == 0) (repaired ? wide : narrow)(values, size);
      if (strcmp(name, "pageable") == 0) move(values, n);
      if (strcmp(name, "host") == 0 && !repaired) prepare_on_host();
      if (strcmp(name, "host") == 0) wide(values, size);
    }
#pragma acc wait
    printf("loop %ld\n", clock_ns(CLOCK_MONOTONIC) - start);
  }
  return 0;
}
