// Usage: late WHO ENDING. Ends with status 7. WHO would change that, once the trace is being written.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;

static void act(int number) {
  (void)number;
  if (access("trace.db", F_OK) == 0) _exit(3);
}

static void *watch(void *blocks_signals) {
  sigset_t all;
  sigfillset(&all);
  if (blocks_signals) pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (;;) act(0);
}

int main(int argc, char **argv) {
  (void)argc;
#pragma omp parallel num_threads(2)
  for (int i = 0; i < 100000; i++) {
#pragma omp critical
    sink++;
  }
  pthread_t thread;
  if (strstr(argv[1], "thread")) pthread_create(&thread, NULL, watch, strstr(argv[1], "deaf"));
  if (!strcmp(argv[1], "children")) signal(SIGCHLD, act);
  if (!strcmp(argv[1], "timer")) {
    signal(SIGALRM, act);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  }
  if (!strcmp(argv[2], "_exit")) _exit(7);
  if (!strcmp(argv[2], "quick_exit")) quick_exit(7);
  printf("buffered");
  return 7;
}
