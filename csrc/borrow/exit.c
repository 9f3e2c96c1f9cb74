#include "borrow/exit.h"

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "borrow/files.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "borrow/private_signal.h"

enum { PATIENCE_S = 2, MAX_SWEEPS = 8 };

void __cxa_finalize(void *module);
extern void __tsan_init(void) __attribute__((weak));

bool has_thread_sanitizer(void) { return __tsan_init != NULL; }

void exit_finish_programs_part(void) {
  __cxa_finalize(NULL); /* handlers that are older than the program, such as a sanitizer's */
  fcloseall();          /* in glibc it only flushes, as exit does */
}

static void sleep_for_ever(int number, siginfo_t *info, void *context) {
  (void)number, (void)info, (void)context;
  for (;;) syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

struct sweep {
  pid_t spared;
  uint64_t sum; /* of the ids that it signalled */
};

/* A thread takes its signal before it next runs code of its own, so no answer is needed. */
static bool signal_threads(void *context) {
  static _Alignas(struct dirent64) char entries[4096];
  struct sweep *sweep = context;
  int folder = file_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
  if (folder < 0) return false;
  pid_t process = getpid(), sweeper = gettid_now();
  for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
      pid_t thread = (pid_t)strtol(((struct dirent64 *)(entries + at))->d_name, NULL, 10);
      if (thread == 0 || thread == sweep->spared || thread == sweeper) continue;
      syscall(SYS_tgkill, process, thread, PRIVATE_SIGNAL);
      sweep->sum += (uint64_t)thread;
    }
  }
  return file_close(folder);
}

/* Again and again, since a thread may have made another meanwhile. */
static int stop_threads(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)info, (void)size, (void)unused;
  struct sweep sweep = {.spared = gettid_now()};
  private_signal_handle(sleep_for_ever, 0);
  for (int round = 0; round < MAX_SWEEPS; round++) {
    uint64_t before = sweep.sum;
    sweep.sum = 0;
    if (!files_apart(signal_threads, &sweep) || sweep.sum == before) break;
  }
  return 1;
}

void exit_stop_program(void) {
  guard_enter(true);
  if (has_thread_sanitizer()) return;
  dl_iterate_phdr(stop_threads, NULL);
  signal(SIGCHLD, SIG_DFL); /* if it is ignored, nobody learns how the sealer ended */
}

struct patient_call {
  void (*function)(void *);
  void *argument;
};

static void *make_call(void *data) {
  const struct patient_call *call = data;
  call->function(call->argument);
  return NULL;
}

bool exit_call_with_patience(void (*function)(void *), void *argument, const uint64_t *progress) {
  GUARDED;
  struct patient_call *call = memory_take(sizeof *call);
  pthread_t thread;
  if (!call) return false;
  *call = (struct patient_call){function, argument};
  if (pthread_create(&thread, NULL, make_call, call) != 0) return false;
  for (uint64_t seen = LOAD(*progress) - 1; seen != LOAD(*progress);) {
    seen = LOAD(*progress);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) continue;
    memory_give_back(call);
    return true;
  }
  pthread_detach(thread);
  return false;
}
