// Functions that use a known CPU time, however busy the machine is.
#pragma once
#include <stddef.h>
#include <string.h>
#include <time.h>

static inline double cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define KEPT __attribute__((noinline, used))
// Keeps the call before it from being a jump.
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

#define BURNER(name)                                                                \
  KEPT static void name(double ms) {                                                \
    double end = cpu_ms() + ms;                                                     \
    while (cpu_ms() < end) {                                                        \
      for (int i = 0; i < 200000; i++) __asm__ volatile("" : : "r"(i), "r"(#name)); \
    }                                                                               \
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
