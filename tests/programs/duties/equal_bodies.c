/* Constructs with equal bodies, which a compiler or a linker may fold into one. Each runs its own number of times. */
#include <stdio.h>

static volatile int sum, rounds[] = {0, 1, 2, 3, 4, 5};

static __attribute__((noinline)) void work(void) { sum = 1; }

static __attribute__((noinline)) void elsewhere(void) {
  puts("elsewhere");
#pragma omp parallel  // @5
  work();
}

int main(void) {
  for (int i = 0; i < rounds[1]; i++) {
#pragma omp parallel  // @1
    work();
  }
  for (int i = 0; i < rounds[2]; i++) {
#pragma omp parallel  // @2
    work();
  }
  for (int i = 0; i < rounds[3]; i++) {
#pragma omp task  // @3
    work();
  }
  for (int i = 0; i < rounds[4]; i++) {
#pragma omp task  // @4
    work();
  }
  for (int i = 0; i < rounds[5]; i++) elsewhere();
}
