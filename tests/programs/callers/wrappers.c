// Plain functions with several callers. With "one", only one caller's loop is uneven; with "all", both are.
#include <string.h>
#include <unistd.h>

static void apply(void (*body)(int)) {
#pragma omp parallel for num_threads(2)  // @apply
  for (int i = 0; i < 2; i++) body(i);
}

__attribute__((noinline)) static void meet(void) {
#pragma omp barrier  // @meet
  __asm__ volatile("");
}

// Without variables to share, its call of the runtime can be a jump.
__attribute__((noinline)) static void bare(void) {
#pragma omp parallel num_threads(2)  // @bare
  {
    meet();  // @early
    meet();  // @late
    __asm__ volatile("");
  }
}

static void even(int i) { usleep(100000 + i); }
static void uneven(int i) { usleep(i * 100000); }

int main(int count, char **arguments) {
  void (*first)(int) = count > 1 && strcmp(arguments[1], "all") == 0 ? uneven : even;
  for (int step = 0; step < 2; step++) {
    apply(first);   // @even
    apply(uneven);  // @uneven
    bare();         // @twice
  }
  bare();                            // @once
#pragma omp parallel num_threads(2)  // @alone
  __asm__ volatile("");
  return 0;
}
