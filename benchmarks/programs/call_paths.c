// Many short regions, whose work goes down one of a million call paths. Usage: call_paths REGIONS
#include <omp.h>
#include <stdlib.h>

enum { DEPTH = 10, SPINS = 1500 };

static unsigned descend(unsigned path, int depth);

#define BRANCH(name, salt)                                                   \
  __attribute__((noinline)) static unsigned name(unsigned path, int depth) { \
    volatile unsigned result = descend(path, depth);                         \
    return result + (salt);                                                  \
  }
BRANCH(north, 1)
BRANCH(east, 2)
BRANCH(south, 3)
BRANCH(west, 4)

static unsigned descend(unsigned path, int depth) {
  static unsigned (*const branches[])(unsigned, int) = {north, east, south, west};
  if (depth) return branches[path % 4](path / 4, depth - 1);
  volatile unsigned sum = 0;
  for (int i = 0; i < SPINS; i++) sum += path;
  return sum;
}

int main(int argc, char **argv) {
  long regions = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  for (long region = 0; region < regions; region++) {
#pragma omp parallel
    descend((unsigned)(region + omp_get_thread_num()) * 2654435761U >> 8, DEPTH);
  }
  return 0;
}
