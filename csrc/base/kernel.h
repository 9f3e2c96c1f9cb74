/* Calls that go straight to the kernel. UCX, Open MPI and I/O tracers put hooks on the C library's, which take locks
 * and allocate, and a sample may have interrupted just that. ThreadSanitizer's takes mmap for a write. */
#pragma once
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NULL if it fails. */
static inline void *kernel_map(size_t size, int access, int flags, int file, uint64_t offset) {
  void *start = (void *)syscall(SYS_mmap, NULL, size, (long)access, (long)flags, (long)file, offset);
  return start == MAP_FAILED ? NULL : start;
}

static inline void *kernel_map_zeros(size_t size) {
  return kernel_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline void kernel_unmap(const void *start, size_t size) { syscall(SYS_munmap, start, size); }
static inline void kernel_advise(void *start, size_t size, int advice) { syscall(SYS_madvise, start, size, advice); }
static inline ssize_t kernel_read(int file, void *bytes, size_t size) { return syscall(SYS_read, file, bytes, size); }

static inline bool kernel_stat(const char *path, struct stat *status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0;
}

static inline bool kernel_rename(const char *from, const char *to) {
  return syscall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to) == 0;
}
