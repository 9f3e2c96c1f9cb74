// Each step writes its field in binary, with one call.
#include "../example.h"

enum { CELLS = 40000 };

int main(int argc, char **argv) {
  int steps = scaled(25, argc, argv);
  double *field = new_field(CELLS, 1);
  FILE *snapshots = tmpfile();
  if (!snapshots) return 1;
  for (int step = 0; step < steps; step++) {
#pragma omp parallel for
    for (int i = 0; i < CELLS; i++) field[i] = (double)walk((uint64_t)field[i] + i, 200) / 7;
    fwrite(field, sizeof *field, CELLS, snapshots);
  }
  print_result(checksum(field, CELLS));
  free(field);
  return fclose(snapshots);
}
