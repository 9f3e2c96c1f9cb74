// Usage: interruptions PAIRS
// Reads the clock in a tight loop, 20 calls deep in a parallel region, and adds up the gaps between readings. Slices
// with signals and without them take turns, so that both meet the same machine. Prints by how many points the
// percentage that is lost in gaps is higher with signals, for the median pair.
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "now.h"

// A longer gap is another process's turn.
enum { SLICE_NS = 40000000, SHORTEST_GAP_NS = 500, LONGEST_GAP_NS = 300000, DEPTH = 20, MAX_PAIRS = 1000 };

static double lost_percent(void) {
  long long ran = 0, lost = 0;
  for (long long last = now_ns(), now; ran < SLICE_NS; last = now) {
    now = now_ns();
    if (now - last > LONGEST_GAP_NS) continue;
    *(now - last < SHORTEST_GAP_NS ? &ran : &lost) += now - last;
  }
  return 100.0 * (double)lost / (double)ran;
}

__attribute__((noinline)) static double descend(int depth) {
  volatile double percent = depth ? descend(depth - 1) : lost_percent();
  return percent;
}

// Straight to the kernel: the C library keeps the sampler's signal from being blocked.
static double lost_with_mask(uint64_t blocked) {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
  return descend(DEPTH);
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static double percents[MAX_PAIRS];
  long pairs = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  if (pairs < 1 || pairs > MAX_PAIRS) return 2;
#pragma omp parallel num_threads(1)
  for (long i = 0; i < pairs; i++) {
    percents[i] = -lost_with_mask(UINT64_MAX);
    percents[i] += lost_with_mask(0);
  }
  qsort(percents, (size_t)pairs, sizeof *percents, compare);
  printf("%.4f\n", percents[pairs / 2]);
  return 0;
}
