/* Ways for the process to end. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "common.h"

static work_function last_work;
static int last_status;
static pthread_t main_thread;

/* Every thread of a team calls this. */
void exit_from_team(int status) {
  static _Atomic int arrived;
  arrived++;
  while (omp_get_thread_num() != 0) pause();
  while (arrived < omp_get_num_threads()) usleep(100);
  exit(status);
}

static void *work_and_exit(void *after_main) {
  if (after_main) pthread_join(main_thread, NULL);
  last_work();
  report("last");
  exit(last_status);
}

void exit_from_thread(work_function work, int status) {
  last_work = work;
  last_status = status;
  pthread_join(spawn(work_and_exit, NULL, 128 << 10), NULL);
}

void outlive_main(work_function work, int status) {
  last_work = work;
  last_status = status;
  main_thread = pthread_self();
  spawn(work_and_exit, &main_thread, 0);
  pthread_exit(NULL);
}

/* What is printed after the flush must never appear. */
static void prepare_sudden_end(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  fflush(stdout);
  printf("not flushed\n");
}

void end_by_underscore_exit(int status) {
  prepare_sudden_end();
  _exit(status);
}

void end_by_quick_exit(int status) {
  prepare_sudden_end();
  quick_exit(status);
}

void end_by_abort(void) {
  prepare_sudden_end();
  abort();
}

void end_by_fault(void) {
  prepare_sudden_end();
  *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

void end_by_signal(int number) {
  prepare_sudden_end();
  if (number != SIGKILL) handle(number, SIG_DFL, 0);
  raise(number);
}

/* A deadline in milliseconds would pass on a loaded machine with no profiler too. The trace being written is a sure
 * sign that the program alone would have ended. */
static struct timespec trace_time(void) {
  struct stat trace = {0};
  stat("trace.db", &trace);
  return trace.st_mtim;
}

static struct timespec trace_time_at_end;

static void act_if_overdue(int number) {
  static const char text[] = "acted after the program's end\n";
  struct timespec now = trace_time();
  if (now.tv_sec == trace_time_at_end.tv_sec && now.tv_nsec == trace_time_at_end.tv_nsec) return;
  (void)!write(STDOUT_FILENO, text, sizeof text - 1);
  _exit(128 + number);
}

void leave_alarm(void) {
  trace_time_at_end = trace_time();
  handle(SIGALRM, act_if_overdue, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
}

static void watch(void) {
  for (;; usleep(500)) act_if_overdue(0);
}

void leave_watchdog(void) {
  trace_time_at_end = trace_time();
  pthread_detach(spawn(run_work, (void *)watch, 0));
}
