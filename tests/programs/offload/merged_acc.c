// Uploads the same small table 30 times. libgomp merges it with a scalar that changes, and with padding.
#include "offload.h"

enum { N = 4000, STEPS = 30 };

int main(void) {
  double *table = new_array(N, 7), *values = new_array(N, 5);
#pragma acc data copy(values[0 : N])
  for (int step = 0; step < STEPS; step++) {
#pragma acc parallel loop present(values[0 : N]) copyin(table[0 : N], step)  // @upload
    for (long i = 0; i < N; i++) values[i] += table[i] * step;
  }
  return report(sum(values, N), 1);
}
