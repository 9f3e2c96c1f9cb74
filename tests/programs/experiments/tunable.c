// Programs for `tune`. Usage: tunable NAME STEPS
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CELLS = 5 << 20 };

static double smooth(double *scratch, int step) {
  double sum = 0;
  if (!scratch) exit(1);
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < CELLS; i++) scratch[i] = i % 7 + step;
#pragma omp for reduction(+ : sum)
    for (int i = 1; i < CELLS; i++) sum += scratch[i] - scratch[i - 1] / 2;
  }
  return sum;
}

// malloc gives so large a block back to the kernel at once, so every step faults it in again.
static double faults(int steps, int is_repaired) {
  double sum = 0, *kept = is_repaired ? malloc(CELLS * sizeof *kept) : NULL;
  for (int step = 0; step < steps; step++) {
    double *scratch = kept ? kept : malloc(CELLS * sizeof *scratch);
    sum += smooth(scratch, step);
    if (!kept) free(scratch);
  }
  free(kept);
  return sum;
}

// Even work in registers, which no setting helps.
static double even(int steps) {
  double sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
  for (int i = 0; i < 100 * steps; i++) {
    unsigned state = (unsigned)i;
    for (int k = 0; k < 20000; k++) state = (state ^ state >> 7) * 1664525 + 1;
    sum += state % 16;
  }
  return sum;
}

// Under a static schedule one thread gets all the long iterations. It refuses to run on one thread.
static double uneven(int steps) {
  if (omp_get_max_threads() == 1) exit(3);
  double by_first = 0;
#pragma omp parallel for schedule(runtime) reduction(+ : by_first)
  for (int i = 0; i < 32; i++) {
    usleep(i < 16 ? 1000 * steps : 0);
    by_first += i < 16 && omp_get_thread_num() == 0;
  }
  return by_first;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const char *name = argv[1];
  int steps = (int)strtol(argv[2], NULL, 10);
  double start = omp_get_wtime(), result = 0;
  if (strcmp(name, "faults") == 0 || strcmp(name, "repaired") == 0) result = faults(steps, *name == 'r');
  if (strcmp(name, "even") == 0) result = even(steps);
  if (strcmp(name, "uneven") == 0) result = uneven(steps);
  printf("result %.1f after %.6f s\n", result, omp_get_wtime() - start);
  return 0;
}
