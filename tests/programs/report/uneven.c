// In each of STEPS regions, thread 0 sleeps for 40 ms while the others wait for it. Then they all take a lock TURNS
// times. It all lies in a range whose name is markup. Usage: uneven STEPS TURNS
#include <dualprof.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void lopsided(void) {
  atomic_int started = 0;
#pragma omp parallel  // @lopsided
  {
    started++;
    if (omp_get_thread_num() == 0) {
      while (started < omp_get_num_threads()) usleep(100);  // The others may be waiting for a core.
      usleep(40000);
    }
  }
}

static long take_turns(long turns) {
  long total = 0;
#pragma omp parallel  // @turns
  for (long turn = 0; turn < turns; turn++) {
#pragma omp critical
    total++;
  }
  return total;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  dualprof_range_begin("</script><b>");
  for (long step = strtol(argv[1], NULL, 10); step > 0; step--) lopsided();
  long total = take_turns(strtol(argv[2], NULL, 10));
  dualprof_range_end();
  return total < 0;
}
