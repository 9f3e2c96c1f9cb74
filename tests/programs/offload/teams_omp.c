// A kernel in two teams, or many tiny ones, or their repairs. Prints how long its loop took, and how long CUDA events
// say that one more kernel did. Usage: teams narrow|tiny REPAIRED ROUNDS SPINS
#include <string.h>

#include "driver.h"
#include "offload.h"

enum { N = 1 << 16, FEW = 64 };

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

static void tiny(double *values, long rounds) {
#pragma omp target teams distribute parallel for  // @tiny
  for (long i = 0; i < FEW; i++) {
    for (long round = 0; round < rounds; round++) values[i] += 1;
  }
}

static void launch_tiny(double *values, long launches, long rounds) {
  for (long launch = 0; launch < launches; launch++) tiny(values, rounds / launches);
}

int main(int argc, char **argv) {
  long repaired = argument(argc, argv, 2, 0), rounds = argument(argc, argv, 3, 1), spins = argument(argc, argv, 4, 1);
  int is_tiny = argc > 1 && strcmp(argv[1], "tiny") == 0;
  double *values = new_array(N, 7);
#pragma omp target data map(values[0 : N])  // @data
  {
    long start = clock_ns(CLOCK_MONOTONIC);
    if (is_tiny) launch_tiny(values, repaired ? 1 : rounds, rounds);
    for (long round = 0; !is_tiny && round < rounds; round++) (repaired ? wide : narrow)(values, spins);
    printf("loop %ld\n", clock_ns(CLOCK_MONOTONIC) - start);
    mark_stream(NULL, 0);
    if (!is_tiny) (repaired ? wide : narrow)(values, spins);
    print_since_mark(NULL, "kernel");
  }
  return 0;
}
