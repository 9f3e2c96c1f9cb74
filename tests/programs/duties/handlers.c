// Usage: handlers HOW. A timer's handler opens a range, or jumps out, wherever it finds the program.
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

#include "dualprof.h"

static volatile long sink, signals;
static sigjmp_buf top;

static void open_range(int number) {
  (void)number;
  dualprof_range_begin("handler");  // @handler
  signals++;
  dualprof_range_end();
}

static void jump(int number) { siglongjmp(top, number); }

static void set_timer(long first_us, long period_us) {
  setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, first_us}}, NULL);
}

static void criticals(int threads) {
#pragma omp parallel num_threads(threads)
  for (int i = 0; i < 100000; i++) {
    dualprof_range_begin("step");
#pragma omp critical  // @critical
    sink++;
    dualprof_range_end();
  }
}

// New names keep the library off its hot path for part of the time.
__attribute__((noinline)) static void open_ranges_for_ever(void) {
  for (int i = 0;; i++) {
    char name[] = {'a' + (signals % 26), 'a' + (i % 26), 0};
    dualprof_range_begin(name);
    dualprof_range_end();
  }
}

int main(int argc, char **argv) {
  static char alternate[1 << 16];
  (void)argc;
  sigaltstack(&(stack_t){alternate, 0, sizeof alternate}, NULL);
  int flags = strstr(argv[1], "stack") ? SA_ONSTACK : strstr(argv[1], "nodefer") ? SA_NODEFER : 0;
  if (strstr(argv[1], "jump")) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump, .sa_flags = flags}, NULL);
    for (; signals < 200; signals++) {
      if (sigsetjmp(top, 1)) continue;
      set_timer(200, 0);
      open_ranges_for_ever();
    }
    criticals(2);
  } else {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = open_range, .sa_flags = flags}, NULL);
    set_timer(300, 300);
    criticals(1);
    criticals(1);
    set_timer(0, 0);
  }
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
  printf("%d %d %ld\n", open("/dev/null", O_RDONLY), cancellation == PTHREAD_CANCEL_ENABLE, signals);
}
