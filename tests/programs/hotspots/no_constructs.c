// It starts its runtime, and then only calls the maths library.
#include <math.h>
#include <omp.h>

int main(void) {
  double sum = omp_get_max_threads();
  for (int i = 0; i < 8000000; i++) sum += sin(i);
  return sum > 1e9;
}
