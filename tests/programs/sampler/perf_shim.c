// Stands in for a machine with hardware counters, by counting page faults for each; or for one that refuses perf.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

static long (*next)(long number, ...);

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  long words[6];
  for (int i = 0; i < 6; i++) words[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_perf_event_open) {
#ifdef REFUSES
    errno = EACCES;
    return -1;
#endif
    struct perf_event_attr *event = (struct perf_event_attr *)words[0];
    if (event->type == PERF_TYPE_HARDWARE) {
      event->type = PERF_TYPE_SOFTWARE;
      event->config = PERF_COUNT_SW_PAGE_FAULTS;
    }
  }
  if (!next) next = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
