// Usage: waits HOW. A worker has nothing to do for 100 ms, inside other constructs.
#include <omp.h>
#include <string.h>
#include <unistd.h>

#include "dualprof.h"

static void uneven(void) {
#pragma omp parallel num_threads(2)  // @uneven
  {
#pragma omp barrier
    if (omp_get_thread_num() == 0) usleep(100000);
  }
}

int main(int argc, char **argv) {
  (void)argc;
  omp_set_max_active_levels(2);
  dualprof_range_begin("outer");  // @outer
  if (!strcmp(argv[1], "range")) {
    dualprof_range_begin("inner");  // @range
    uneven();
    dualprof_range_end();
  } else if (!strcmp(argv[1], "parallel")) {
#pragma omp parallel num_threads(1)  // @parallel
    uneven();
  } else if (!strcmp(argv[1], "teams")) {
#pragma omp teams num_teams(1) thread_limit(2)  // @teams
    uneven();
  } else if (!strcmp(argv[1], "task")) {
#pragma omp task  // @task
    uneven();
#pragma omp taskwait
  } else {
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 20; i++) {
#pragma omp ordered depend(sink : i - 1)  // @sink
      usleep(10000);
#pragma omp ordered depend(source)
    }
  }
  dualprof_range_end();
}
