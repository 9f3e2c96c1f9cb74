/* Reads and writes at an offset that go on until all is done. */
#pragma once
#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/base.h"

static inline bool write_all(int file, const void *bytes, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    ssize_t step = pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
    if (step < 0 && errno == EINTR) continue;
    if (step <= 0) return false;
    done += (size_t)step;
  }
  return true;
}

static inline bool read_all(int file, void *bytes, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    ssize_t step = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
    if (step < 0 && errno == EINTR) continue;
    if (step <= 0) return false;
    done += (size_t)step;
  }
  return true;
}

static inline int64_t modification_ns(const struct stat *status) {
  return status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

/* Older C libraries lack gettid. */
static inline pid_t gettid_now(void) { return (pid_t)syscall(SYS_gettid); }
