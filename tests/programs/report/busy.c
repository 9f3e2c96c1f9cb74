// Three parts of CPU time: `first` serially, then `second` in a region, each through `spend`; and a recursion.
#include <time.h>

static volatile double sink;

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

__attribute__((noinline)) static void spend(double seconds) {
  for (double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (int i = 0; i < 100000; i++) sink = sink * 0.5 + i;  // @hot
  }
}

__attribute__((noinline)) static void first(void) {
  spend(0.15);  // @from_first
  sink = 1;
}

__attribute__((noinline)) static void second(void) {
#pragma omp parallel  // @region
  {
    spend(0.04);  // @from_second
    sink = 2;
  }
}

__attribute__((noinline)) static void recurse(int levels) {
  spend(0.02);
  if (levels) recurse(levels - 1);
  sink = 3;
}

int main(void) {
  first();
  second();
  recurse(2);
  return 0;
}
