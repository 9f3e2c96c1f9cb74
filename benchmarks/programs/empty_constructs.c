// Usage: empty_constructs CONSTRUCT COUNT
// Runs one kind of construct, with next to nothing in it, and prints the mean nanoseconds that one took.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "now.h"

// A store that the compiler must keep, to memory that no other thread touches.
#define TOUCH()                                     \
  do {                                              \
    volatile char __attribute__((unused)) byte = 0; \
  } while (0)

#define TEN(x) x x x x x x x x x x
enum { SITES = 10000 };

static void parallel(long count) {
  while (count--) {
#pragma omp parallel
    TOUCH();
  }
}

static void loop(long count) {
  while (count--) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 64; i++) TOUCH();
  }
}

static void barrier(long count) {
#pragma omp parallel firstprivate(count)
  while (count--) {
#pragma omp barrier
  }
}

static void task(long count) {
#pragma omp parallel
#pragma omp single
  while (count--) {
#pragma omp task
    TOUCH();
  }
}

static void critical(long count) {
#pragma omp parallel firstprivate(count)
  while (count--) {
#pragma omp critical
    TOUCH();
  }
}

// As `barrier`, but from 10,000 addresses in turn. The count must be a multiple of that.
static void many_barriers(long count) {
#pragma omp parallel
  for (long done = 0; done < count; done += SITES) {
#ifdef MANY_SITES
    TEN(TEN(TEN(TEN(_Pragma("omp barrier")))))
#else
    abort();
#endif
  }
}

static void openacc(long count) {
  while (count--) {
#pragma acc parallel
    TOUCH();
  }
}

static const struct {
  const char *name;
  void (*run)(long count);
} constructs[] = {{"parallel", parallel}, {"loop", loop},         {"barrier", barrier},
                  {"task", task},         {"critical", critical}, {"many_barriers", many_barriers},
                  {"openacc", openacc}};

int main(int argc, char **argv) {
  long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  for (size_t i = 0; count > 0 && i < sizeof constructs / sizeof *constructs; i++) {
    if (strcmp(argv[1], constructs[i].name) != 0) continue;
    // The first pass starts the runtime and the tool, and shows the tool the path that the second takes.
    long long start = 0;
    for (volatile int pass = 0; pass < 2; pass++) {
      start = now_ns();
      constructs[i].run(pass ? count : 1);
    }
    printf("%.2f\n", (double)(now_ns() - start) / count);
    return 0;
  }
  fprintf(stderr, "usage: %s CONSTRUCT COUNT\n", argv[0]);
  return 2;
}
