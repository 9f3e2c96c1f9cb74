// A chain of tasks 51 deep, in which each waits for its child. The innermost sleeps.
#include <unistd.h>

static void descend(int levels) {
  if (!levels) {
    usleep(30000);
    return;
  }
#pragma omp task  // @task
  descend(levels - 1);
#pragma omp taskwait  // @taskwait
}

int main(void) {
#pragma omp parallel  // @region
#pragma omp single    // @single
  descend(51);
  return 0;
}
