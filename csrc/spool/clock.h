/* Ticks: the cycle counter where it is invariant, else CLOCK_MONOTONIC's nanoseconds. */
#pragma once
#include <time.h>

#include "base/base.h"

extern bool clock_is_counter;

void clock_choose(bool monotonic);
uint64_t clock_read_ns(clockid_t clock);
uint64_t clock_monotonic_ns(void);
uint64_t clock_realtime_ns(void);
/* Processes of one host are lined up by this, so it must be better than a message is quick. */
uint64_t clock_realtime_at(uint64_t monotonic_ns);
struct dp_clock_sample clock_sample(void);
uint64_t clock_read_cost(void);

HOT_INLINE uint64_t clock_now(void) {
  if (UNLIKELY(!clock_is_counter)) return clock_monotonic_ns();
#if defined(__x86_64__)
  uint64_t low, high; /* GCC takes its built-in for a write to all memory */
  __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
  return high << 32 | low;
#else
  uint64_t tick;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(tick));
  return tick;
#endif
}
