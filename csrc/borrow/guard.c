#include "borrow/guard.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BIT(signal_number) (UINT64_C(1) << ((signal_number) - 1))
/* A blocked fault would kill the process, which may map pages as they are touched. */
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGTRAP) | BIT(SIGSYS))
#define GLIBCS_OWN (BIT(__SIGRTMIN) | BIT(__SIGRTMIN + 1))

static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* What the outermost guard took from the program. */
static THREAD_LOCAL struct {
  uint64_t mask;
  uint64_t floating_point;
  int cancel_state;
  int depth;
} held;

static uint64_t swap_floating_point(uint64_t state) {
#if defined(__x86_64__)
  uint64_t old = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr((uint32_t)state);
  return old;
#else
  uint64_t control, status;
  __asm__ volatile("mrs %0, fpcr\nmrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
  __asm__ volatile("msr fpcr, %0\nmsr fpsr, %1" : : "r"(state >> 32), "r"(state & UINT32_MAX) : "memory");
  return control << 32 | (status & UINT32_MAX);
#endif
}

#if defined(__x86_64__)
enum { NO_TRAPS = 0x1f80 };
#else
enum { NO_TRAPS = 0 };
#endif

/* Never inlined, so that the compiler moves no arithmetic across them. */
__attribute__((noinline)) struct guard guard_enter(bool lock) {
  struct guard guard = {errno, lock};
  if (held.depth == 0) {
    uint64_t deferred = ~(FAULTS | GLIBCS_OWN), mask;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &deferred, &mask, sizeof mask);
    held.mask = mask;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &held.cancel_state);
    held.floating_point = swap_floating_point(NO_TRAPS);
  }
  held.depth++;
  if (lock) pthread_mutex_lock(&library_lock);
  return guard;
}

__attribute__((noinline)) void guard_leave(const struct guard *guard) {
  if (guard->locked) pthread_mutex_unlock(&library_lock);
  errno = guard->error_number;
  if (--held.depth > 0) return;
  uint64_t mask = held.mask;
  swap_floating_point(held.floating_point);
  pthread_setcancelstate(held.cancel_state, NULL);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

struct interruption guard_enter_handler(void) {
  struct interruption interruption = {.error_number = errno, .was_guarded = held.depth++ > 0};
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &interruption.cancel_state);
  return interruption;
}

void guard_leave_handler(const struct interruption *interruption) {
  held.depth--;
  errno = interruption->error_number;
  pthread_setcancelstate(interruption->cancel_state, NULL);
}

bool guard_try_lock(void) {
  enum { PATIENCE_NS = 500000, LAST_NS = 999999999 };
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_nsec = (long)smaller((uint64_t)deadline.tv_nsec + PATIENCE_NS, LAST_NS);
  return pthread_mutex_timedlock(&library_lock, &deadline) == 0;
}

void guard_unlock(void) { pthread_mutex_unlock(&library_lock); }

sigset_t guard_pending_signals(void) {
  sigset_t pending;
  sigpending(&pending);
  return pending;
}

void guard_swallow_write_signals(const sigset_t *pending_before) {
  int error = errno, raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
  if (!raised || sigismember(pending_before, raised)) return;
  uint64_t one = BIT(raised);
  syscall(SYS_rt_sigtimedwait, &one, NULL, &(struct timespec){0}, sizeof one);
  errno = error;
}

bool guard_may_be_in_handler(void) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0) continue;
    bool is_handled = (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) || action.sa_flags & SA_RESETHAND;
    if (is_handled && (held.mask & BIT(number) || action.sa_flags & SA_NODEFER)) return true;
  }
  return false;
}

void guard_before_fork(void) { guard_enter(true); }
void guard_after_fork(void) { guard_leave(&(struct guard){errno, true}); }

void guard_reset_in_child(void) {
  library_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&library_lock);
}
