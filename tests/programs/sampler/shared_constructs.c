// One region, loop and critical section, each reached by several paths a known number of times.
#include <alloca.h>
#include <stdlib.h>

#include "burn.h"

KEPT static void guarded(void) {
#pragma omp critical
  NO_TAIL_CALL;
  NO_TAIL_CALL;
}

KEPT static void region(void) {
#pragma omp parallel num_threads(2)
  {
    guarded();
    NO_TAIL_CALL;
  }
  NO_TAIL_CALL;
}

// Their frames have one size, so only the return addresses tell them apart.
KEPT static void from_left(void) {
  region();
  __asm__ volatile("nop");
}

KEPT static void from_right(void) {
  region();
  __asm__ volatile("nop\nnop");
}

KEPT static void from_varying(size_t size) {
  __asm__ volatile("" : : "r"(alloca(size)) : "memory");
  region();
  NO_TAIL_CALL;
}

KEPT static void branch(int levels) {
  if (levels == 0) region();
  if (levels > 0) branch(levels - 1);
  NO_TAIL_CALL;
  if (levels > 0) branch(levels - 1);
  NO_TAIL_CALL;
}

int main(int count, char **arguments) {
  for (size_t i = 0; i < 30; i++) {
    from_left();
    if (i % 3 == 0) from_right();
    if (i % 6 == 0) from_varying(i % 12 ? 16 : (size_t)1 << 20);
  }
  if (count > 1) branch((int)strtol(arguments[1], NULL, 10));
  return 0;
}
