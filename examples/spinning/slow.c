// Results must be combined in order, so threads take turns. Each waits for its turn before it even starts to work.
#include "../example.h"

static _Atomic int turn;

int main(int argc, char **argv) {
  int particles = scaled(500, argc, argv);
  uint64_t total = 0;
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < particles; i++) {
    while (turn != i) continue;  // @cause
    total = 3 * total + walk(i, 500000);
    turn = i + 1;
  }
  print_result(total);
  return 0;
}
