/* Kills its process at step KILL_AT_STEP of changing files. A step is the moment before a write, or after a removal. */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(void) {
  static long steps;
  const char *last = getenv("KILL_AT_STEP");
  if (last && ++steps == strtol(last, NULL, 10)) kill(getpid(), SIGKILL);
}

static ssize_t write_step(int file, const void *bytes, size_t size, off_t offset) {
  step();
  return syscall(SYS_pwrite64, file, bytes, size, offset);
}

static int remove_step(const char *path) {
  int result = unlinkat(AT_FDCWD, path, 0);
  step();
  return result;
}

#ifdef AS_SQLITE
// Loaded in SQLite's place, it comes after the C library, and must ask SQLite to call it.
__attribute__((constructor)) static void take_over(void) {
  sqlite3_vfs *files = sqlite3_vfs_find(NULL);
  files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)write_step);
  files->xSetSystemCall(files, "unlink", (sqlite3_syscall_ptr)remove_step);
}
#else
ssize_t pwrite64(int file, const void *bytes, size_t size, off_t offset) {
  return write_step(file, bytes, size, offset);
}
int unlink(const char *path) { return remove_step(path); }
#endif
