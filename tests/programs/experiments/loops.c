// Loops of 7, 11, 13, 4 and 100,000 iterations, and two sections, in the forms that reach a runtime differently.
#include <stddef.h>

static volatile int sink;
static volatile long seven = 7;

int main(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 11; i++) sink = i;
  long n = seven;
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 2)
    for (long i = -n; i < n; i += 2) sink = 1;
#pragma omp for schedule(guided)
    for (long i = 2 * n; i > 1; i--) sink = 2;
#pragma omp for schedule(runtime)
    for (size_t i = (size_t)n * 2; i > 2; i -= 3) sink = 3;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100000; i++) sink = 4;
#pragma omp sections
    {
#pragma omp section
      sink = 5;
#pragma omp section
      sink = 6;
    }
  }
  return 0;
}
