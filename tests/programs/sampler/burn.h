// Functions that use a known CPU time, however busy the machine is.
#pragma once
#include <stddef.h>
#include <string.h>
#include <time.h>

static inline double ms_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double cpu_ms(void) { return ms_of(CLOCK_THREAD_CPUTIME_ID); }

#define KEPT __attribute__((noinline, used))
// Keeps the call before it from being a jump.
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

// It seldom reads the CPU clock. On a busy machine that system call gives the core away just before each tick.
#define BURNER(name)                                                                        \
  KEPT static void name(double ms) {                                                        \
    for (double end = cpu_ms() + ms, left = ms; left > 0; left = end - cpu_ms()) {          \
      for (double until = ms_of(CLOCK_MONOTONIC) + left; ms_of(CLOCK_MONOTONIC) < until;) { \
        for (int i = 0; i < 200000; i++) __asm__ volatile("" : : "r"(i), "r"(#name));       \
      }                                                                                     \
    }                                                                                       \
  }

struct mode {
  const char *name;
  int (*run)(void);
};

#define RUN_MODE(modes, wanted)                                  \
  for (size_t i = 0; i < sizeof(modes) / sizeof *(modes); i++) { \
    if (strcmp((modes)[i].name, wanted) != 0) continue;          \
    int status = (modes)[i].run();                               \
    NO_TAIL_CALL;                                                \
    return status;                                               \
  }                                                              \
  return 2
