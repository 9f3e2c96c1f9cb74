#include "borrow/files.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "borrow/guard.h"

/* Numbers that older headers lack. They are the same on all architectures. */
enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_UNSHARES = 2 };
/* Tools that watch writes take a low number for one of the program's files. */
enum { OUT_OF_THE_WAY = 60 };

extern char __libc_single_threaded __attribute__((weak));
/* By this name ThreadSanitizer does not take it for a fork. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

struct errand {
  file_work *work;
  void *context;
  bool shares_table;
  bool ran;
  bool answer;
};

static THREAD_LOCAL bool is_apart;

/* The caller sleeps meanwhile, and lends its stack. */
__attribute__((noinline)) static pid_t run_cloned(int (*function)(void *), void *argument, int flags) {
  enum { ROOM_FOR_THIS_CALL = 512 };
  uintptr_t stack = ((uintptr_t)__builtin_frame_address(0) - ROOM_FOR_THIS_CALL) & -(uintptr_t)64;
  return __clone(function, (void *)stack, flags | CLONE_VM | CLONE_VFORK, argument, NULL, NULL, NULL);
}

bool close_all_descriptors(void) { return syscall(CLOSE_RANGE_CALL, 0, UINT_MAX, CLOSE_RANGE_UNSHARES) == 0; }

static int run_errand(void *data) {
  struct errand *errand = data;
  /* A copy of the table may be full. */
  if (!errand->shares_table) syscall(SYS_close, 0);
  if (!errand->shares_table || close_all_descriptors()) {
    errand->answer = errand->work(errand->context);
    errand->ran = true;
  }
  /* If this returned, an old glibc would end the whole process. */
  return (int)syscall(SYS_exit, 0);
}

/* The thread is unknown to the C library, and takes the sleeping one's place: its variables, errno and locks. */
static bool run_in_own_table(struct errand *errand) {
  enum { THREAD = CLONE_THREAD | CLONE_SIGHAND | CLONE_FS | CLONE_SYSVSEM };
  static bool must_copy_table;
  errand->shares_table = !LOAD(must_copy_table);
  if (run_cloned(run_errand, errand, errand->shares_table ? THREAD | CLONE_FILES : THREAD) < 0) return false;
  if (errand->ran || !errand->shares_table) return errand->ran;
  PUBLISH(must_copy_table, true);
  return run_in_own_table(errand);
}

static bool run_here(const struct errand *errand) {
  WRITES_QUIETLY;
  errno = 0;
  return errand->work(errand->context);
}

bool is_only_thread(void) { return &__libc_single_threaded && __libc_single_threaded; }

/* A lone thread that runs no handler has nobody to hide from. Where no thread can be made, hiding is not possible. */
static bool run_hidden(struct errand *errand) {
  if (is_only_thread()) {
    bool answer = run_here(errand);
    if (answer || errno != EMFILE) return answer;
  }
  return run_in_own_table(errand) ? errand->answer : run_here(errand);
}

bool files_apart(file_work *work, void *context) {
  if (is_apart) return work(context);
  struct guard guard = guard_enter(false);
  is_apart = true;
  bool answer = run_hidden(&(struct errand){work, context});
  is_apart = false;
  guard.error_number = errno;
  guard_leave(&guard);
  return answer;
}

int file_open(const char *path, int flags) {
  int file = (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
  int moved = file < 0 ? -1 : (int)syscall(SYS_fcntl, file, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
  if (moved < 0) return file;
  file_close(file);
  return moved;
}

bool file_close(int file) { return syscall(SYS_close, file) == 0; }

struct small_file {
  const char *path;
  char *text;
  size_t capacity;
  size_t length;
};

static bool read_text(void *context) {
  struct small_file *wanted = context;
  int file = file_open(wanted->path, O_RDONLY | O_NONBLOCK);
  if (file < 0) return false;
  for (ssize_t step = 1; step > 0 && wanted->length + 1 < wanted->capacity; wanted->length += step > 0 ? step : 0) {
    step = kernel_read(file, wanted->text + wanted->length, wanted->capacity - 1 - wanted->length);
  }
  return file_close(file);
}

size_t read_small_file(const char *path, char *text, size_t capacity) {
  struct small_file wanted = {path, text, capacity, 0};
  files_apart(read_text, &wanted);
  text[wanted.length] = '\0';
  return wanted.length;
}

bool make_folders(char *path) {
  if (mkdir(path, 0777) == 0 || errno == EEXIST) return true;
  char *slash = strrchr(path, '/');
  if (errno != ENOENT || !slash || slash == path) return false;
  *slash = '\0';
  bool made = make_folders(path);
  *slash = '/';
  return made && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static bool copy_content(void *context) {
  const char *const *paths = context;
  int source = file_open(paths[0], O_RDONLY);
  if (source < 0) return false;
  int target = file_open(paths[1], O_WRONLY | O_CREAT | O_TRUNC);
  ssize_t step = -1;
  if (target >= 0) {
    do step = sendfile(target, source, NULL, 1 << 30);
    while (step > 0);
    if (!file_close(target)) step = -1;
  }
  file_close(source);
  return step == 0;
}

bool copy_file(const char *from, const char *to) {
  LOCKED;
  static char partial[PATH_MAX + 16];
  snprintf(partial, sizeof partial, "%s.copying", to);
  if (files_apart(copy_content, (const char *[]){from, partial}) && kernel_rename(partial, to)) return true;
  unlink(partial);
  return false;
}

uint64_t process_stat(pid_t pid, int field) {
  char path[64], text[1024];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  read_small_file(path, text, sizeof text);
  const char *cursor = strrchr(text, ')'); /* the command, field 2, may hold spaces */
  for (int at = 2; cursor && at < field; at++) cursor = strchr(cursor + 1, ' ');
  return cursor ? strtoull(cursor, NULL, 10) : 0;
}
