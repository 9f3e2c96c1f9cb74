// Takes over calls of the C library, as UCX and I/O tracers do, and names those that come while it holds their lock.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

BURNER(under_lock)

static volatile int is_locked;

#define HOOK(name, ...) (is_locked && write(STDOUT_FILENO, #name "\n", sizeof #name), syscall(__VA_ARGS__))

void *mmap(void *start, size_t size, int access, int flags, int file, off_t offset) {
  return (void *)HOOK(mmap, SYS_mmap, start, size, access, flags, file, offset);
}
int munmap(void *start, size_t size) { return (int)HOOK(munmap, SYS_munmap, start, size); }
int madvise(void *start, size_t size, int advice) { return (int)HOOK(madvise, SYS_madvise, start, size, advice); }
ssize_t read(int file, void *bytes, size_t size) { return HOOK(read, SYS_read, file, bytes, size); }
int rename(const char *from, const char *to) { return (int)HOOK(rename, SYS_renameat, AT_FDCWD, from, AT_FDCWD, to); }
int stat(const char *path, struct stat *status) { return (int)HOOK(stat, SYS_newfstatat, AT_FDCWD, path, status, 0); }

int main(void) {
  // So long a time before the first event makes the sampler's handler begin the recording, too.
  is_locked = 1;
  under_lock(300);
  is_locked = 0;
#pragma omp parallel
  NO_TAIL_CALL;
  return 0;
}
