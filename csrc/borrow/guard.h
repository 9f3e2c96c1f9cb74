/* Signals, cancellation, errno, floating-point state and locks: all work off the hot path runs inside a guard. No
 * handler of the program runs there, so none can find us holding something, or jump away with it. */
#pragma once
#include <signal.h>

#include "base/base.h"

struct guard {
  int error_number;
  bool locked;
};

struct guard guard_enter(bool lock);
void guard_leave(const struct guard *guard);

/* Until the end of the block: defers signals and cancellation, and keeps errno and the floating-point state. A thread
 * that is made meanwhile would inherit the signal mask, so call into a runtime only outside. */
#define GUARDED __attribute__((cleanup(guard_leave), unused)) struct guard guard_ = guard_enter(false)
/* The same, holding the library's one recursive lock. Never call dlopen or dlsym under it: the loader calls us. */
#define LOCKED __attribute__((cleanup(guard_leave), unused)) struct guard guard_ = guard_enter(true)

struct interruption {
  int error_number;
  int cancel_state;
  bool was_guarded; /* so the handler may neither lock nor trust our state */
};

/* The same for our own handler, whose signal no guard defers. The kernel has seen to signals and floating point. */
struct interruption guard_enter_handler(void);
void guard_leave_handler(const struct interruption *interruption);
/* Within a guard, where the program may hold what the lock's holder waits for. Gives up after a moment. */
bool guard_try_lock(void);
void guard_unlock(void);

sigset_t guard_pending_signals(void);
void guard_swallow_write_signals(const sigset_t *pending_before);
/* Within a guard, until the end of the block: takes back the SIGXFSZ and SIGPIPE that our writes raise. */
#define WRITES_QUIETLY \
  __attribute__((cleanup(guard_swallow_write_signals), unused)) sigset_t pending_ = guard_pending_signals()

/* Whether the thread may be inside a signal handler, judged by its mask and the handlers' flags. Use within a guard. */
bool guard_may_be_in_handler(void);

/* For pthread_atfork. The child is still inside the guard, until it calls guard_after_fork too. */
void guard_before_fork(void);
void guard_after_fork(void);
void guard_reset_in_child(void);
