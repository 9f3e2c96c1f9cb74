/* The sum that every construct adds to, the output, and the plumbing of threads and signals. */
#include <execinfo.h>

#include "common.h"

static _Atomic long total;
static omp_lock_t lock;
static pthread_once_t lock_made = PTHREAD_ONCE_INIT;

void start(void) {
  /* libomp opens files and computes with floats when it starts, so it does that before anything is taken from it. */
  if (ON_LIBOMP) CHECK(omp_get_num_procs() > 0);
  /* This loads the unwinder. Otherwise a worker of libgomp does as it ends, and a fork may copy it half loaded. */
  void *caller;
  CHECK(backtrace(&caller, 1) == 1);
}

void add(long value) { total += value; }

/* Roughly, and without a system call or much stack. */
void burn(int microseconds) {
  volatile unsigned state = 1;
  for (long i = 0; i < 500L * microseconds; i++) state = state * 69069 + 1;
}

static void make_lock(void) { omp_init_lock(&lock); }

omp_lock_t *shared_lock(void) {
  pthread_once(&lock_made, make_lock);
  return &lock;
}

void forget_parent(void) {
  total = 0;
  lock_made = (pthread_once_t)PTHREAD_ONCE_INIT;
  start();
}

void report(const char *scene) {
  check_children();
  printf("%s %ld\n", scene, (long)total);
  total = 0;
}

void complain(const char *text) { fprintf(stderr, "%s\n", text); }

void handle(int number, void (*handler)(int), int flags) {
  CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | flags}, NULL) == 0);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

void *run_work(void *work) {
  ((work_function)work)();
  return NULL;
}

pthread_t spawn(void *(*function)(void *), void *argument, size_t stack_size) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t least = PTHREAD_STACK_MIN;
  if (stack_size) pthread_attr_setstacksize(&attributes, stack_size > least ? stack_size : least);
  pthread_t thread = 0;
  CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
  pthread_attr_destroy(&attributes);
  return thread;
}

static _Atomic bool stepping;

static void *keep_stepping(void *step) {
  stepping = true;
  do run_work(step);
  while (stepping);
  return NULL;
}

void beside(work_function work, work_function step) {
  pthread_t thread = spawn(keep_stepping, (void *)step, 0);
  while (!stepping) usleep(100);
  work();
  stepping = false;
  pthread_join(thread, NULL);
}
