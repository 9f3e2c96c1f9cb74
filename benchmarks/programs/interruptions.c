// Usage: interruptions SLICES
// Reads the clock in a tight loop, 20 calls deep in a parallel region, and adds up the gaps between readings. Prints
// the percentage of a slice that was lost in them, for the median slice. This does not depend on the processor's speed.
#include <stdio.h>
#include <stdlib.h>

#include "now.h"

// A longer gap is another process's turn.
enum { SLICE_NS = 40000000, SHORTEST_GAP_NS = 500, LONGEST_GAP_NS = 300000, DEPTH = 20, MAX_SLICES = 1000 };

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

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static double percents[MAX_SLICES];
  long slices = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  if (slices < 1 || slices > MAX_SLICES) return 2;
#pragma omp parallel num_threads(1)
  for (long i = 0; i < slices; i++) percents[i] = descend(DEPTH);
  qsort(percents, (size_t)slices, sizeof *percents, compare);
  printf("%.4f\n", percents[slices / 2]);
  return 0;
}
