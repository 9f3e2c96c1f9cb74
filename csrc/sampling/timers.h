/* What interrupts a thread: a timer on its CPU clock, which fires on the way out of the kernel, and for rates above the
 * kernel's tick a perf event that fires only in user code. Neither ever interrupts a system call. */
#pragma once
#include <signal.h>

#include "base/base.h"

struct timers {
  bool has_timer;
  int timer;
  void *perf_page; /* the mapping keeps the event alive */
};

typedef void timer_handler(bool is_from_perf, const ucontext_t *context);

extern uint64_t sample_period_ns;

/* Chooses the sources and the period. False, with a note, if there is no safe one. */
bool timers_choose(uint32_t rate, timer_handler *handler);
/* The C library puts its own handler in place when it makes the first thread. */
void timers_keep_handler(void);
/* For the calling thread; false if it gets no samples. */
bool timers_start(struct timers *timers);
void timers_stop(struct timers *timers);
