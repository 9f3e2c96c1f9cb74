// Two queues whose kernels' work is 1 to 10, then work that CUDA events time too. Usage: events SPINS DOUBLES PIN
#include <openacc.h>

#include "driver.h"
#include "offload.h"

enum { SPINNERS = 1 << 12, ROUNDS = 5 };

#define SPIN(value, spins) \
  for (long turn = 0; turn < (spins); turn++) (value) = ((value) * 0.5) + 1

static void brief(double *values, long spins) {
#pragma acc parallel loop present(values[0 : SPINNERS]) async(1)  // @brief
  for (long i = 0; i < SPINNERS; i++) {
    double value = values[i];
#pragma acc loop seq
    SPIN(value, spins);
    values[i] = value;
  }
}

static void lengthy(double *values, long spins) {
#pragma acc parallel loop present(values[0 : SPINNERS]) async(2)  // @lengthy
  for (long i = 0; i < SPINNERS; i++) {
    double value = values[i];
#pragma acc loop seq
    SPIN(value, 10 * spins);
    values[i] = value;
  }
}

// The stream is kept busy while the host queues what is timed, or the events would also bracket the host's part.
static void *mark_busy_stream(double *values, long spins) {
  lengthy(values, spins);
  mark_stream(acc_get_cuda_stream(2), 0);
  return acc_get_cuda_stream(2);
}

static void time_round(double *values, long n, long spins) {
  void *stream = mark_busy_stream(values, spins);
#pragma acc update device(values[0 : n]) async(2)  // @upload
  print_since_mark(stream, "upload");
  mark_busy_stream(values, spins);
  lengthy(values, spins);
  print_since_mark(stream, "kernel");
  mark_busy_stream(values, spins);
#pragma acc update self(values[0 : n]) async(2)  // @download
  print_since_mark(stream, "download");
}

int main(int argc, char **argv) {
  long spins = argument(argc, argv, 1, 1), n = argument(argc, argv, 2, 1 << 17);
  double *values = new_array(n, 7);
#pragma acc data create(values[0 : n])
  {
    if (argument(argc, argv, 3, 0)) pin(values, (size_t)n * sizeof *values);
    for (int round = 0; round < ROUNDS; round++) {
      brief(values, spins);
#pragma acc wait
      time_round(values, n, spins);
    }
  }
  return 0;
}
