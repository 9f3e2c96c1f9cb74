// The ground truth: what the driver did, one JSON line each.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "standin.h"

static int log_file = -1;

__attribute__((constructor)) static void open_log(void) {
  const char *path = getenv("CUDA_STANDIN_LOG");
  if (!path) return;
  log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  if (log_file < 0) {
    perror(path);
    _exit(EXIT_FAILURE);
  }
}

uint64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return ((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec;
}

void log_activity(Activity activity, int stream, uint64_t start_ns, uint64_t end_ns) {
  if (log_file < 0) return;
  dprintf(log_file,
          "{\"kind\": \"%s\", \"name\": \"%s\", \"stream\": %d, \"address\": %" PRIuPTR
          ", \"bytes\": %zu, \"start_ns\": %" PRIu64 ", \"end_ns\": %" PRIu64 "}\n",
          activity.kind, activity.name ? activity.name : "", stream, (uintptr_t)activity.address, activity.bytes,
          start_ns, end_ns);
}
