/* Untied tasks that change threads while they have constructs open.
 *
 * No task that waits descends from another: libomp could resume the ancestor on top of it, and hang. */
#include "program.h"

APART void spread(void) {
  for (int i = 0; i < 12; i++) {
#pragma omp task untied  // runs task=360
    {
#pragma omp taskgroup  // runs taskgroup=360
      {
#pragma omp task untied  // runs task=360
        usleep(10);
#pragma omp taskyield
        usleep(10);
      }
#pragma omp critical  // runs critical=360
      add(i);
#pragma omp task  // runs task=360
      add(1);
#pragma omp taskwait  // runs taskwait=360
      add(2);
    }
  }
}

int main(void) {
#pragma omp parallel num_threads(4)  // runs parallel=1
  for (int round = 0; omp_get_thread_num() == 0 && round < 30; round++) {
#pragma omp taskgroup  // runs taskgroup=30
    spread();
  }
  return report();
}
