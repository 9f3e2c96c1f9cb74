/* Children, of which the program must see its own and no others. */
#include <sys/wait.h>

#include "common.h"

static _Atomic int signals_seen;
static int children;

static void on_child(int number) { signals_seen += number == SIGCHLD; }

void count_children(void) { handle(SIGCHLD, on_child, 0); }

void check_children(void) {
  CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  CHECK(signals_seen == children);
}

static void be_child(work_function work, enum child_ending ending, int status) {
  signals_seen = children = 0;
  forget_parent();
  if (ON_LIBOMP) {
    work();
  } else {
    in_threads(work, 1, 0); /* libgomp would wait for the workers that this thread had in the parent */
  }
  report("child");
  if (ending == BY_EXIT) exit(status);
  fflush(stdout);
  if (ending == BY_UNDERSCORE_EXIT) _exit(status);
  char text[16];
  snprintf(text, sizeof text, "%d", status);
  execl("/proc/self/exe", "again", text, NULL);
  abort();
}

int after_exec(work_function work, const char *status) {
  work();
  report("after_exec");
  return (int)strtol(status, NULL, 10);
}

void in_child(work_function work, enum child_ending ending, int status) {
  count_children();
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) be_child(work, ending, status);
  children++;
  int found = 0;
  CHECK(waitpid(-1, &found, 0) == child);
  CHECK(WIFEXITED(found) && WEXITSTATUS(found) == status);
  while (signals_seen < children) usleep(100); /* a worker may be the one that takes it */
}
