/* Starts CUPTI, fetches its records regularly, and leaves it alone once that is no longer safe. */
#include "cuda/tracing.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "borrow/environment.h"
#include "borrow/exit.h"
#include "borrow/guard.h"
#include "cuda/activity.h"
#include "cuda/calls.h"
#include "cuda/cuda.h"
#include "cuda/library.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"

enum state { IDLE, TRACING, FAULTED, ENDED, FORKED };
enum { FLUSH_PERIOD_NS = 200000000, EXITING_THREADS = 4 };

static enum state state;
static bool has_worked;
/* Held while we are inside CUPTI's flush, so that its exit handlers do not run beside that. */
static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;

bool tracing_is_on(void) {
  enum state now = LOAD(state);
  if (UNLIKELY(now == FORKED) && this_thread) {
    remark("gpu_fork", "a forked child's work has no device times: CUPTI serves only the process that started it");
  }
  return now == TRACING;
}

void tracing_note_fault(void) {
  enum state expected = TRACING;
  if (!__atomic_compare_exchange_n(&state, &expected, FAULTED, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) return;
  remark("gpu_fault",
         "a kernel faulted, or the driver's own thread ended the program; CUPTI is not safe to call after that, so the "
         "last operations have no device times");
}

static void flush(uint32_t flags) {
  pthread_mutex_lock(&flush_lock);
  if (LOAD(state) == TRACING) {
    activity_flush(flags);
    if (flags & CUPTI_ABI_FLUSH_FORCED) PUBLISH(state, ENDED);
  }
  pthread_mutex_unlock(&flush_lock);
}

/* CUPTI's own period delivers only full buffers, and a job that hangs fills none. */
static void *flush_regularly(void *unused) {
  while (LOAD(state) == TRACING) {
    nanosleep(&(struct timespec){.tv_nsec = FLUSH_PERIOD_NS}, NULL);
    flush(0);
  }
  return unused;
}

static void flush_with(void *flags) { flush((uint32_t)(uintptr_t)flags); }

static void flush_patiently(uintptr_t flags) {
  static bool is_stuck;
  if (!LOAD(has_worked) || LOAD(is_stuck)) return;
  if (exit_call_with_patience(flush_with, (void *)flags, &activity_buffers_read)) return;
  PUBLISH(is_stuck, true);
  warn("device_stuck", "the last operations of a device have no device times: CUPTI did not deliver them");
}

void cuda_flush(void) {
  if (LOAD(state) == TRACING) flush_patiently(0);
}

/* The driver refuses all calls from a stream's callback, which is how libgomp knows too. */
static bool is_drivers_thread(void) {
  int device;
  return driver.CtxGetDevice && driver.CtxGetDevice(&device) == CUDA_ABI_NOT_PERMITTED;
}

/* It does not wait for work in flight, which the program itself would not have waited for. */
static void finish(void) {
  GUARDED;
  if (LOAD(state) == TRACING && is_drivers_thread()) tracing_note_fault();
  if (LOAD(state) == TRACING || LOAD(state) == FAULTED) flush_patiently(CUPTI_ABI_FLUSH_FORCED);
}

/* After a fault, several threads call `exit` at once and share out its handlers. Each must meet one of ours before it
 * reaches CUPTI's or the driver's, which were registered earlier. */
static void finish_at_exit(void) {
  for (int i = 0; i < EXITING_THREADS; i++) (void)atexit(finish);
}

/* The thread inherits the guard's signal mask. */
void tracing_expect_records(void) {
  if (LIKELY(LOAD(has_worked)) || __atomic_exchange_n(&has_worked, true, __ATOMIC_ACQ_REL)) return;
  GUARDED;
  activity_begin();
  finish_at_exit();
  pthread_t thread;
  if (pthread_create(&thread, NULL, flush_regularly, NULL) == 0) pthread_detach(thread);
}

static void forget_in_child(void) { state = FORKED; }

static bool subscribe(void) {
  void *subscriber = NULL;
  int error = cupti.Subscribe(&subscriber, calls_on_driver_call, NULL);
  if (error == CUPTI_ABI_HAS_SUBSCRIBER) {
    library_refuse("another tool holds CUPTI, such as Nsight, a debugger or the program's own profiler");
  } else if (error) {
    library_refuse("CUPTI does not work with this driver (%s); use that of the driver's CUDA version",
                   library_error_text(error));
  } else if ((error = calls_watch(subscriber)) || (error = activity_enable())) {
    cupti.Unsubscribe(subscriber);
    library_refuse("CUPTI cannot trace this device (%s)", library_error_text(error));
  }
  return !error;
}

void cuda_start(void) {
  static bool has_tried;
  if (!settings.cupti || LOAD(has_tried)) return;
  GUARDED;
  if (library_find_driver() && !__atomic_exchange_n(&has_tried, true, __ATOMIC_ACQ_REL) && library_load_cupti() &&
      subscribe()) {
    note_fact("device_times", "CUPTI");
    pthread_atfork(NULL, NULL, forget_in_child);
    PUBLISH(state, TRACING);
  }
  dlerror();
}

void cuda_announce(void) {
  static bool has_library;
  LOCKED;
  const struct module *self = settings.cupti ? module_at((const void *)cuda_announce) : NULL;
  if (self && !self->is_program) environment_add("CUDA_INJECTION64_PATH", self->path);
  for (const struct module *module = modules; module && !has_library; module = module->next) {
    has_library = !module->prepared && is_cuda_library(module);
    if (has_library) note_fact("cuda_library", "%s", image_soname(&module->image));
  }
}
