// The temporary is allocated once.
#include "../example.h"

enum { CELLS = 5000000 };

int main(int argc, char **argv) {
  int steps = scaled(30, argc, argv);
  uint64_t total = 0;
  double *flux = allocate(CELLS, sizeof *flux);
  for (int step = 0; step < steps; step++) {
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) flux[i] = 0.5 * i + step;
    total += checksum(flux, CELLS);
  }
  free(flux);
  print_result(total);
  return 0;
}
