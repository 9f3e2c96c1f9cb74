// The work needs no turns. One thread then combines the results in order.
#include "../example.h"

int main(int argc, char **argv) {
  int particles = scaled(500, argc, argv);
  uint64_t total = 0, *positions = allocate(particles, sizeof *positions);
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < particles; i++) positions[i] = walk(i, 500000);
  for (int i = 0; i < particles; i++) total = 3 * total + positions[i];
  print_result(total);
  free(positions);
  return 0;
}
