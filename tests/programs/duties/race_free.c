// The barrier orders the two accesses, which ThreadSanitizer knows only from Archer.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int values[2] = {0}, seen[2];
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
    values[me] = 1;
#pragma omp barrier
    seen[me] = values[1 - me];
  }
  printf("%d\n", seen[0] + seen[1]);
}
