/* Perf events that need no privilege and hold no descriptor: an event lives for as long as it is mapped. */
#pragma once
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/kernel.h"

/* Only within files_apart. */
static inline int perf_open(struct perf_event_attr event, pid_t thread, int leader) {
  event.size = PERF_ATTR_SIZE_VER0;
  event.exclude_kernel = event.exclude_hv = 1;
  return (int)syscall(SYS_perf_event_open, &event, thread, -1, leader, 0);
}

/* Read-only, so that the kernel overwrites old records. */
static inline void *perf_map(int file, size_t pages) {
  return kernel_map(pages * (size_t)getpagesize(), PROT_READ, MAP_SHARED, file, 0);
}

static inline void perf_unmap(void *start, size_t pages) {
  if (start) kernel_unmap(start, pages * (size_t)getpagesize());
}
