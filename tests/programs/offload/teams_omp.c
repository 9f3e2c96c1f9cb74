// A kernel in two teams, or in as many as the runtime likes. Prints how long its loop took, and how long CUDA events
// say that one more kernel did. Usage: teams narrow REPAIRED ROUNDS SPINS
#include "driver.h"
#include "offload.h"

enum { N = 1 << 16 };

#define SPIN_ON(values, spins)                                             \
  for (long i = 0; i < N; i++) {                                           \
    double value = (values)[i];                                            \
    for (long turn = 0; turn < (spins); turn++) value = (value * 0.5) + 1; \
    (values)[i] = value;                                                   \
  }

static void narrow(double *values, long spins) {
#pragma omp target teams distribute parallel for num_teams(2)  // @narrow
  SPIN_ON(values, spins)
}

static void wide(double *values, long spins) {
#pragma omp target teams distribute parallel for  // @wide
  SPIN_ON(values, spins)
}

int main(int argc, char **argv) {
  long repaired = argument(argc, argv, 2, 0), rounds = argument(argc, argv, 3, 1), spins = argument(argc, argv, 4, 1);
  double *values = new_array(N, 7);
#pragma omp target data map(values[0 : N])  // @data
  {
    long start = clock_ns(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; round++) (repaired ? wide : narrow)(values, spins);
    printf("loop %ld\n", clock_ns(CLOCK_MONOTONIC) - start);
    mark_stream(NULL, 0);
    (repaired ? wide : narrow)(values, spins);
    print_since_mark(NULL, "kernel");
  }
  return 0;
}
