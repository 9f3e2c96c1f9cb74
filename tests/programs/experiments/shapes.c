// Programs whose scaling is known. Their work is sleep, so a few cores stand for many. Usage: shapes NAME
// [MILLISECONDS]
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCKS = 8 };

static long unit_us = 10000;
static int many = 48, few = 10;

static void work(double units) { usleep((useconds_t)(units * (double)unit_us)); }

static void serial(void) {
  work(6);
#pragma omp parallel  // @serial
  {
#pragma omp for
    for (int i = 0; i < many; i++) work(1);
#pragma omp single
    work(5);
  }
}

static void few_dynamic(void) {
#pragma omp parallel for schedule(dynamic)  // @few_dynamic
  for (int i = 0; i < few; i++) work(5);
}

static void few_static(void) {
#pragma omp parallel for  // @few_static
  for (int i = 0; i < BLOCKS; i++) work(6);
}

static void one_long(void) {
#pragma omp parallel for schedule(dynamic)  // @one_long
  for (int i = 0; i < many; i++) work(i == 0 ? 14 : 1);
}

static void ramp(void) {
#pragma omp parallel for  // @ramp
  for (int i = 0; i < many; i++) work((i + 0.5) / 20);
}

static void first_half(void) {
#pragma omp parallel for  // @first_half
  for (int i = 0; i < many; i++) work(i < many / 2);
}

static void lock(void) {
#pragma omp parallel for  // @lock
  for (int i = 0; i < many; i++) {
    work(1.5);
#pragma omp critical
    work(0.5);
  }
}

static void merge(void) {
#pragma omp parallel  // @merge
  {
#pragma omp for nowait
    for (int i = 0; i < many; i++) work(1);
#pragma omp critical
    work(1);
  }
}

// Three chains, and then tasks that need all of them.
static void chain(void) {
  char ends[3];
#pragma omp parallel  // @chain
#pragma omp single
  {
    for (int i = 0; i < 24; i++) {
#pragma omp task depend(inout : ends[i % 3])
      work(1);
    }
    for (int i = 0; i < 20; i++) {
#pragma omp task depend(in : ends[0], ends[1], ends[2])
      work(2);
    }
  }
  (void)ends;
}

static void repeated(void) {
#pragma omp parallel  // @repeated
  {
    work(10);
#pragma omp for
    for (int i = 0; i < many; i++) work(0.5);
  }
}

static void pair(void) {
#pragma omp parallel for num_threads(2)  // @pair
  for (int i = 0; i < many; i++) work(0.5);
#pragma omp parallel for
  for (int i = 0; i < many; i++) work(0.5);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } shapes[] = {{"serial", serial},
                {"few_dynamic", few_dynamic},
                {"few_static", few_static},
                {"one_long", one_long},
                {"ramp", ramp},
                {"first_half", first_half},
                {"lock", lock},
                {"merge", merge},
                {"chain", chain},
                {"repeated", repeated},
                {"pair", pair}};
  if (argc > 2) unit_us = (long)(1000 * strtod(argv[2], NULL));
  for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
    if (strcmp(argv[1], shapes[i].name) == 0) return shapes[i].run(), 0;
  }
  return 2;
}
