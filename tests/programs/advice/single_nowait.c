// A single that takes no time, before a loop in which the thread that ran it is slow.
#include <unistd.h>

static _Thread_local int is_slow;

int main(void) {
#pragma omp parallel
  {
#pragma omp single nowait  // @nowait
    is_slow = 1;
#pragma omp for
    for (int i = 0; i < 2; i++) usleep(is_slow ? 400000 : 1000);
#pragma omp critical
    usleep(1);
  }
#pragma omp parallel
#pragma omp single  // @waits
  usleep(20000);
  return 0;
}
