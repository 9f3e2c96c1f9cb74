#include "seal/program.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "borrow/files.h"
#include "borrow/memory.h"
#include "seal/system_sqlite.h"

enum { NOT_STARTED = 127 };

void seal_program(char **stack);

/* The stack holds the number of arguments, and then each. */
__attribute__((used)) void seal_program(char **stack) {
  if ((uintptr_t)stack[0] != 3) _exit(NOT_STARTED);
  sigset_t deferred;
  sigemptyset(&deferred);
  sigaddset(&deferred, SIGXFSZ);
  sigprocmask(SIG_SETMASK, &deferred, NULL);
  enum seal_obstacle obstacle = seal_with_system_sqlite(stack[2], stack[3]);
  if (obstacle == NO_OBSTACLE) unlink(stack[2]);
  _exit((int)obstacle);
}

/* By this name no sanitizer takes it for a fork. An old glibc's `clone` would leave our thread without its id. */
pid_t __vfork(void) __attribute__((returns_twice));

/* The program's limits are not meant for us, and its streams are not ours to write to. */
static int execute_command(const char *const *arguments, char **environment) {
  static const int limits[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA};
  for (size_t i = 0; i < COUNT_OF(limits); i++) {
    struct rlimit limit;
    if (getrlimit(limits[i], &limit) == 0) setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
  }
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  if (!close_all_descriptors()) {
    for (int file = 0; file < 16; file++) file_close(file);
  }
  syscall(SYS_execve, arguments[0], arguments, environment);
  return NOT_STARTED;
}

__attribute__((noinline)) static pid_t start_command(const char *const *arguments, char **environment) {
  pid_t child = __vfork();
  if (child == 0) syscall(SYS_exit, execute_command(arguments, environment));
  return child;
}

/* What the program preloads must not run a second time. */
static char **environment_without_loaders(void) {
  size_t count = 0, kept = 0;
  while (environ && environ[count]) count++;
  char **environment = (char **)memory_take((count + 1) * sizeof *environment);
  for (size_t i = 0; environment && i < count; i++) {
    if (strncmp(environ[i], "LD_", 3) != 0) environment[kept++] = environ[i];
  }
  return environment;
}

/* The loader needs the C library that belongs to it. */
static const char *search_path(const char *c_library) {
  static char path[8 * PATH_MAX];
  const char *given = getenv("LD_LIBRARY_PATH"), *slash = strrchr(c_library, '/');
  snprintf(path, sizeof path, "%s%s%.*s", given ? given : "", given && *given ? ":" : "",
           slash ? (int)(slash - c_library) : 0, c_library);
  return path;
}

const char *seal_in_own_process(const struct seal_request *request) {
  static const char *const obstacles[] = {
      [NO_SQLITE] = "libsqlite3.so.0 could not be loaded",
      [TRACE_LOCKED] = "the trace is locked",
      [TRACE_UNWRITABLE] = "the trace could not be written",
      [TRACE_FOREIGN] = "another file is in the way",
      [SPOOL_DAMAGED] = "the spool is damaged",
  };
  const char *arguments[] = {request->loader,
                             "--library-path",
                             search_path(request->c_library),
                             request->library,
                             request->spool,
                             request->trace,
                             NULL};
  pid_t sealer = start_command(arguments, environment_without_loaders());
  int status = 0;
  if (sealer < 0) return "no process could be started to do it";
  while (syscall(SYS_wait4, sealer, &status, 0, NULL) < 0 && errno == EINTR) continue;
  size_t obstacle = WIFEXITED(status) ? (size_t)WEXITSTATUS(status) : NO_OBSTACLE;
  return obstacle < COUNT_OF(obstacles) && obstacles[obstacle] ? obstacles[obstacle] : "sealing did not finish";
}
