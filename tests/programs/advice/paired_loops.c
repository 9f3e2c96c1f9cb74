// Each thread reads back what it wrote in the first loop, so both must have one partition.
#include <omp.h>
#include <unistd.h>

int main(void) {
  static int last[2];
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num();
#pragma omp for schedule(static)
    for (int i = 0; i < 2; i++) last[me] = i;
#pragma omp for schedule(static)  // @second
    for (int i = 0; i < 2; i++) usleep(1000 + 400000 * last[me]);
#pragma omp single
    usleep(1);
  }
  return 0;
}
