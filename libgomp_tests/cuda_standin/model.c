// With CUDA_STANDIN_H200, work and calls take as long as they did on that GPU, however fast this machine does them.
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "standin.h"

enum { TINY_KERNEL_NS = 6400, COPY_LATENCY_NS = 1500, MULTIPROCESSORS = 132, SPIN_NS = 150000 };
#define GIB 1.073741824  // a second, in bytes a nanosecond
#define NARROWEST 6.8    // how much longer a kernel took in two teams

static const char *kernel_times;

__attribute__((constructor)) static void read_model(void) { kernel_times = getenv("CUDA_STANDIN_H200"); }

bool is_modelled(void) { return kernel_times != NULL; }

// The variable lists "NAME=MICROSECONDS", each for the kernels that have NAME in theirs.
static uint64_t kernel_ns(const Activity *kernel) {
  for (const char *item = kernel_times, *equals; (equals = strchr(item, '=')); item = equals + strcspn(equals, " ")) {
    item += strspn(item, " ");
    if (!memmem(kernel->name, strlen(kernel->name), item, (size_t)(equals - item))) continue;
    double narrowness = (double)MULTIPROCESSORS / (kernel->grid[0] * kernel->grid[1] * kernel->grid[2]);
    return (uint64_t)(1000 * strtod(equals + 1, NULL) *
                      (narrowness < 1           ? 1
                       : narrowness < NARROWEST ? narrowness
                                                : NARROWEST));
  }
  return TINY_KERNEL_NS;
}

uint64_t modelled_ns(const Activity *activity) {
  if (!activity->kind) return 0;
  if (strcmp(activity->kind, "kernel") == 0) return kernel_ns(activity);
  double rate = 1000;
  if (strcmp(activity->kind, "upload") == 0) rate = activity->is_pinned ? 45 : 6.0;
  if (strcmp(activity->kind, "download") == 0) rate = activity->is_pinned ? 45 : 8.7;
  return COPY_LATENCY_NS + (uint64_t)((double)activity->bytes / (rate * GIB));
}

// The end is spun, because a sleep overshoots.
void wait_until(uint64_t time_ns) {
  uint64_t wake_ns = time_ns - SPIN_NS;
  struct timespec wake = {(time_t)(wake_ns / 1000000000), (long)(wake_ns % 1000000000)};
  if (now_ns() < wake_ns) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
  while (now_ns() < time_ns) continue;
}

void spend_us(unsigned microseconds) {
  if (is_modelled()) wait_until(now_ns() + (1000 * (uint64_t)microseconds));
}
