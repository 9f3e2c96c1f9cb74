/* Spends known times in known ways, by sleeping. Its argument picks the way. */
#include <stdatomic.h>
#include <string.h>

#include "program.h"

enum { MS = 1000 };

static void serial(void) {
#pragma omp parallel  // @before
  add(1);
  usleep(1000 * MS);
#pragma omp parallel  // @after
  add(2);
  usleep(300 * MS);
}

/* The sleep begins only when the other thread is about to wait, however late that one got a core. */
static void sleep_on_thread(int number) {
  static atomic_int is_ready[2];
  if (omp_get_thread_num() != number) {
    is_ready[number] = 1;
    return;
  }
  while (!is_ready[number]) usleep(MS);
  usleep(300 * MS);
}

static void imbalance(void) {
#pragma omp parallel  // @slow_primary
  sleep_on_thread(0);
#pragma omp parallel  // @slow_worker
  sleep_on_thread(1);
}

static void tasks(void) {
#pragma omp parallel  // @tasking
  {
    for (int i = 0; i < 30; i++) {
#pragma omp task  // @task
      usleep(10 * MS);
    }
#pragma omp barrier  // @barrier
    add(3);
  }
}

static void contention(void) {
#pragma omp parallel  // @contended
  {
#pragma omp barrier
#pragma omp critical  // @critical
    usleep(300 * MS);
  }
}

static void alone(void) {
#pragma omp parallel num_threads(1)  // @alone
  usleep(10 * MS);
}

static void details(void) {
#pragma omp parallel
  {
#pragma omp for schedule(monotonic : dynamic)
    for (int i = 0; i < 10; i++) add(i);
#pragma omp flush
  }
}

int main(int argc, char **argv) {
  const char *way = argv[argc - 1];
  if (strcmp(way, "serial") == 0) serial();
  if (strcmp(way, "imbalance") == 0) imbalance();
  if (strcmp(way, "tasks") == 0) tasks();
  if (strcmp(way, "contention") == 0) contention();
  if (strcmp(way, "alone") == 0) alone();
  if (strcmp(way, "details") == 0) details();
  return report();
}
