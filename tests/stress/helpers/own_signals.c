/* Uses of signals, timers and sleeps that a sampler could disturb. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <time.h>

#include "common.h"

static _Atomic int profile_ticks, urgent_signals;

static void on_profile_tick(int number) { profile_ticks += number == SIGPROF; }
static void on_urgent(int number) { urgent_signals += number == SIGURG; }

void with_own_profiler(work_function work) {
  struct itimerval every = {{0, 2000}, {0, 2000}}, found;
  profile_ticks = 0;
  handle(SIGPROF, on_profile_tick, 0);
  CHECK(setitimer(ITIMER_PROF, &every, &found) == 0 && !timerisset(&found.it_interval));
  work();
  while (profile_ticks < 2) burn(500);
  CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, &found) == 0 && found.it_interval.tv_usec == 2000);
  CHECK(signal(SIGPROF, SIG_IGN) == on_profile_tick); /* which also drops a tick that is on its way */
}

void with_own_sigurg(work_function work) {
  struct sigaction found;
  CHECK(sigaction(SIGURG, NULL, &found) == 0 && found.sa_handler == SIG_DFL);
  urgent_signals = 0;
  handle(SIGURG, on_urgent, 0);
  raise(SIGURG);
  work();
  raise(SIGURG);
  CHECK(urgent_signals == 2);
  CHECK(signal(SIGURG, SIG_DFL) == on_urgent);
}

static int next_signal(const sigset_t *set, enum signal_wait how) {
  int number = 0;
  if (how == BY_SIGTIMEDWAIT) return sigtimedwait(set, NULL, &(struct timespec){0});
  if (how == BY_SIGWAIT) return sigwait(set, &number) == 0 ? number : -1;
  struct signalfd_siginfo info = {0};
  int descriptor = signalfd(-1, set, SFD_NONBLOCK);
  CHECK(read(descriptor, &info, sizeof info) == sizeof info);
  close(descriptor);
  return (int)info.ssi_signo;
}

/* Lower numbers are delivered first, so any stray signal would come before the program's own. */
void with_signals_awaited(work_function work, enum signal_wait how) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  work();
  raise(SIGRTMAX);
  CHECK(next_signal(&all, how) == SIGRTMAX);
  CHECK(next_signal(&all, BY_SIGTIMEDWAIT) == -1 && errno == EAGAIN);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The smallest that the kernel takes, which may be too small for a signal's frame. The program sends none to it. */
void with_small_alternate_stack(work_function work) {
  static char memory[64 << 10];
  stack_t own = {.ss_sp = memory + sizeof memory / 2, .ss_size = 2048}, found;
  CHECK(sigaltstack(NULL, &found) == 0 && found.ss_flags == SS_DISABLE);
  while (sigaltstack(&own, NULL) != 0) own.ss_size += 1024;
  work();
  CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &found) == 0);
  CHECK(found.ss_sp == own.ss_sp && found.ss_size == own.ss_size);
}

static void sleep_in_each_way(void) {
  struct timespec moment = {.tv_nsec = 50000};
  int events = epoll_create1(0);
  burn(500);
  CHECK(nanosleep(&moment, NULL) == 0);
  burn(500);
  CHECK(ppoll(NULL, 0, &moment, NULL) == 0);
  burn(500);
  CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 50}) == 0);
  burn(500);
  CHECK(epoll_wait(events, &(struct epoll_event){0}, 1, 1) == 0);
  close(events);
}

void beside_sleeper(work_function work) {
  beside(work, sleep_in_each_way);
  for (int i = 0; i < 3; i++) sleep_in_each_way();
}

void block_all_signals(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
}
