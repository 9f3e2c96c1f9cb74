// Each iteration of the outermost of twelve loops waits for the one before. Prints a sum that depends on their order.
#include <stdio.h>

#define ONCE(index) for (int index = 0; index < 1; index++)

int main(void) {
  unsigned sum = 1;
#pragma omp parallel for ordered(12) schedule(static, 1) num_threads(2)
  for (int i = 0; i < 20; i++) ONCE(a) ONCE(b) ONCE(c) ONCE(d) ONCE(e) ONCE(f) ONCE(g) ONCE(h) ONCE(j) ONCE(k) ONCE(l) {
#pragma omp ordered depend(sink : i - 1, a, b, c, d, e, f, g, h, j, k, l)
      sum = 3 * sum + (unsigned)i;
#pragma omp ordered depend(source)
    }
  printf("%u\n", sum);
}
