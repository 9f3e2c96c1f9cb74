#include "spool/clock.h"

#include <string.h>
#include <time.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "borrow/files.h"

bool clock_is_counter;

static bool counter_is_invariant(void) {
#if defined(__x86_64__)
  enum { POWER_MANAGEMENT_LEAF = 0x80000007U, INVARIANT_TSC = 1U << 8 };
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!__get_cpuid(POWER_MANAGEMENT_LEAF, &eax, &ebx, &ecx, &edx) || !(edx & INVARIANT_TSC)) return false;
  /* The kernel takes it off this list when it finds the cores out of step. */
  char sources[256];
  read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources, sizeof sources);
  return strstr(sources, "tsc") != NULL;
#else
  return true;
#endif
}

void clock_choose(bool monotonic) { clock_is_counter = !monotonic && counter_is_invariant(); }

uint64_t clock_read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic_ns(void) { return clock_read_ns(CLOCK_MONOTONIC); }
uint64_t clock_realtime_ns(void) { return clock_read_ns(CLOCK_REALTIME); }

struct readings {
  uint64_t outer;
  uint64_t inner;
};

/* Two clocks at one moment: the tightest of a few tries, since one may be interrupted. */
static struct readings read_together(uint64_t (*outer)(void), uint64_t (*inner)(void)) {
  struct readings best = {0};
  uint64_t best_gap = UINT64_MAX;
  for (int attempt = 0; attempt < 3; attempt++) {
    uint64_t before = outer(), between = inner(), gap = outer() - before;
    if (gap < best_gap) {
      best_gap = gap;
      best = (struct readings){before + gap / 2, between};
    }
  }
  return best;
}

uint64_t clock_realtime_at(uint64_t monotonic_ns) {
  struct readings now = read_together(clock_monotonic_ns, clock_realtime_ns);
  return now.inner - (now.outer - monotonic_ns);
}

struct dp_clock_sample clock_sample(void) {
  struct readings now = read_together(clock_now, clock_monotonic_ns);
  return (struct dp_clock_sample){clock_is_counter ? now.outer : now.inner, now.inner};
}

uint64_t clock_read_cost(void) {
  enum { READS = 64 };
  uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < 4; attempt++) {
    uint64_t start = clock_now(), last = start;
    for (int i = 0; i < READS; i++) last = clock_now();
    least = smaller(least, last - start);
  }
  return (least + READS - 1) / READS;
}
