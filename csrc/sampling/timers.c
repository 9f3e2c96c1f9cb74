#include "sampling/timers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>

#include "borrow/files.h"
#include "borrow/private_signal.h"
#include "sampling/perf.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"

enum { NS_PER_S = 1000000000, DEFAULT_PERIOD_NS = 4000000 };

uint64_t sample_period_ns;

static uint64_t tick_ns;
static bool uses_timer, uses_perf;
static timer_handler *on_sample;
static signal_handler *librarys_handler;

/* Older kernels send the timer's signal from the tick's interrupt, where it may end a system call early. */
static bool timer_waits_for_user_code(void) {
#if defined(__x86_64__)
  enum { FIRST_MAJOR = 5, FIRST_MINOR = 9 };
#else
  enum { FIRST_MAJOR = 5, FIRST_MINOR = 16 };
#endif
  struct utsname system = {0};
  uname(&system);
  char *rest;
  long major = strtol(system.release, &rest, 10);
  return major > FIRST_MAJOR || (major == FIRST_MAJOR && *rest && strtol(rest + 1, NULL, 10) >= FIRST_MINOR);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  if (info->si_code == SI_TIMER || info->si_code == POLL_IN) {
    on_sample(info->si_code == POLL_IN, context);
  } else if (LOAD(librarys_handler)) {
    librarys_handler(number, info, context);
  }
}

void timers_keep_handler(void) {
  signal_handler *found = private_signal_handler();
  if (found == on_signal) return;
  PUBLISH(librarys_handler, found);
  private_signal_handle(on_signal, SA_ONSTACK | SA_RESTART);
}

struct perf_request {
  pid_t thread;
  void *page;
};

static bool open_perf_clock(void *context) {
  struct perf_request *request = context;
  struct perf_event_attr clock = {
      .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = sample_period_ns};
  int file = perf_open(clock, request->thread, -1);
  if (file < 0) return false;
  struct f_owner_ex owner = {F_OWNER_TID, request->thread};
  if (fcntl(file, F_SETOWN_EX, &owner) == 0 && fcntl(file, F_SETSIG, PRIVATE_SIGNAL) == 0 &&
      fcntl(file, F_SETFL, O_ASYNC) == 0) {
    request->page = perf_map(file, 1);
  }
  file_close(file);
  return request->page != NULL;
}

static void *start_perf_clock(void) {
  struct perf_request request = {gettid_now()};
  files_apart(open_perf_clock, &request);
  return request.page;
}

static bool can_use_perf(void) {
  void *page = start_perf_clock();
  perf_unmap(page, 1);
  return page != NULL;
}

bool timers_choose(uint32_t rate, timer_handler *handler) {
  struct timespec tick = {0, DEFAULT_PERIOD_NS};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  tick_ns = (uint64_t)tick.tv_nsec;
  on_sample = handler;
  timers_keep_handler();
  sample_period_ns = rate == DEFAULT_SAMPLE_RATE ? larger(DEFAULT_PERIOD_NS, tick_ns) : NS_PER_S / rate;
  uses_timer = timer_waits_for_user_code();
  bool needs_perf = !uses_timer || sample_period_ns + tick_ns / 16 < tick_ns;
  uses_perf = needs_perf && can_use_perf();
  if (!uses_perf && !uses_timer) {
    remark("not_sampled",
           "no samples were taken: this kernel's CPU timers would interrupt system calls, and perf events are refused "
           "(%m)");
    return false;
  }
  if (needs_perf && !uses_perf) {
    sample_period_ns = tick_ns;
    remark("sample_rate",
           "samples were taken %d times a second: a higher rate needs perf events, which are refused (%m)",
           (int)(NS_PER_S / tick_ns));
  }
  note_fact("sample_period_ns", "%llu", (unsigned long long)sample_period_ns);
  note_fact("sample_timer", "%s", !uses_perf ? "CPU timer" : uses_timer ? "perf event and CPU timer" : "perf event");
  return true;
}

/* Straight to the kernel, because older C libraries allocate. */
static bool start_timer(struct timers *timers) {
  struct sigevent event = {.sigev_signo = PRIVATE_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid_now();
  if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timers->timer) != 0) return false;
  /* Timers are looked at once a tick, and one of the tick's own length would miss some. */
  uint64_t interval = sample_period_ns <= tick_ns ? tick_ns / 2 : sample_period_ns;
  struct itimerspec times = {{(time_t)(interval / NS_PER_S), (long)(interval % NS_PER_S)}, {0, 1000}};
  syscall(SYS_timer_settime, timers->timer, 0, &times, NULL);
  return true;
}

bool timers_start(struct timers *timers) {
  if (uses_perf) timers->perf_page = start_perf_clock();
  if (uses_timer) timers->has_timer = start_timer(timers);
  return timers->has_timer || timers->perf_page;
}

void timers_stop(struct timers *timers) {
  if (timers->has_timer) syscall(SYS_timer_delete, timers->timer);
  perf_unmap(timers->perf_page, 1);
  *timers = (struct timers){0};
}
