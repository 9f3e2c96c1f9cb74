// Usage: rounding [trap]. Computes nothing inexact, and prints the floating-point flags of all its threads.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fenv.h>
#include <omp.h>
#include <stdio.h>

int main(int argc, char **argv) {
  (void)argv;
  int flags = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3) reduction(| : flags)
  {
    feclearexcept(FE_ALL_EXCEPT);
    if (argc > 1) feenableexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 10000; i++) {
#pragma omp critical
      flags |= fetestexcept(FE_ALL_EXCEPT);
    }
#pragma omp barrier
#pragma omp parallel num_threads(3)
#pragma omp critical
    flags |= fetestexcept(FE_ALL_EXCEPT);
  }
  printf("%d\n", flags);
}
