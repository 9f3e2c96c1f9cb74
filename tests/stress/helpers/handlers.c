/* Timers whose handlers interrupt the main thread wherever it is, and return or jump. */
#include <setjmp.h>
#include <time.h>

#include "common.h"

static timer_t timer;
static work_function handler_work;
static volatile sig_atomic_t calls_left;
static sigjmp_buf landing;

static void start_timer(void (*handler)(int), bool on_alternate_stack) {
  static char stack[64 << 10];
  if (on_alternate_stack) CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
  handle(SIGUSR1, handler, on_alternate_stack ? SA_ONSTACK : 0);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static void ring_soon(void) { timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL); }

static void stop_timer(void) {
  timer_delete(timer);
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static void work_and_return(int number) {
  (void)number;
  handler_work();
  if (--calls_left) ring_soon();
}

/* The first of the calls is outside the handler, because a program's first range looks the profiler up. */
void with_timer(work_function work, work_function in_handler, int calls, int on_alternate_stack) {
  in_handler();
  handler_work = in_handler;
  calls_left = calls - 1;
  start_timer(work_and_return, on_alternate_stack);
  ring_soon();
  work();
  while (calls_left) usleep(100);
  stop_timer();
}

static void jump(int number) { siglongjmp(landing, number); }

/* `work` runs any number of times, and must be safe to leave at any point. */
void jump_out_of(work_function work, int jumps, int on_alternate_stack) {
  work();
  calls_left = jumps;
  start_timer(jump, on_alternate_stack);
  if (sigsetjmp(landing, 1)) calls_left--;
  if (calls_left) ring_soon();
  while (calls_left) work();
  stop_timer();
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
  CHECK(cancellation == PTHREAD_CANCEL_ENABLE);
}
