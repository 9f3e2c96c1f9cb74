#include "sampling/sampling.h"

#include <pthread.h>

#include "borrow/exit.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "record/recording.h"
#include "sampling/sampler.h"
#include "spool/messages.h"
#include "spool/settings.h"

THREAD_LOCAL struct sampler *this_sampler;

static struct sampler *samplers, *free_samplers;
static pthread_key_t exit_key;
static bool is_on;

bool sampling_is_on(void) { return LOAD(is_on); }

static void on_signal(bool is_from_perf, const ucontext_t *context) {
  struct sampler *sampler = this_sampler;
  if (!sampler || !sampler_claim(sampler)) return;
  struct interruption interruption = guard_enter_handler();
  sample_signal(sampler, is_from_perf, context, interruption.was_guarded);
  guard_leave_handler(&interruption);
  sampler_release(sampler);
}

void sampling_suspend_thread(void) {
  if (this_sampler) timers_stop(&this_sampler->timers);
}

void sampling_resume_thread(void) {
  struct sampler *sampler = this_sampler;
  if (!sampler || !signal_stack_ensure(&sampler->stack)) return;
  usage_start(&sampler->usage);
  if (!timers_start(&sampler->timers)) remark("threads_not_sampled", "a thread was not sampled: it got no timer: %m");
}

static struct sampler *take_sampler(void) {
  LOCKED;
  struct sampler *sampler = free_samplers;
  if (sampler) {
    free_samplers = sampler->next_free;
  } else if ((sampler = memory_take(sizeof *sampler))) {
    sampler->next = samplers;
    samplers = sampler;
  }
  return sampler;
}

void sampling_begin_thread(void) {
  if (this_sampler || !sampling_is_on()) return;
  GUARDED;
  timers_keep_handler();
  struct sampler *sampler = take_sampler();
  if (!sampler) return;
  sampler->tid = gettid_now();
  counters_start(&sampler->counters);
  pthread_setspecific(exit_key, sampler);
  this_sampler = sampler;
  sampling_resume_thread();
}

/* The next thread's first sample gets this one's last CPU time, so that threads shorter than a period add up too. */
static void on_thread_exit(void *value) {
  struct sampler *sampler = value;
  if (sampler != this_sampler) return;
  LOCKED;
  bool counts_all = sampler->timers.has_timer && !sampler->timers.perf_page;
  timers_stop(&sampler->timers);
  this_sampler = NULL;
  counters_stop(&sampler->counters);
  sampler->usage.last.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
  struct cpu_time rest = usage_take_cpu(&sampler->usage);
  if (counts_all) sampler->credit_ns += rest.user_ns + rest.kernel_ns;
  if (!signal_stack_release(&sampler->stack)) return;
  sampler->next_free = free_samplers;
  free_samplers = sampler;
}

static void save_early_samples(void) {
  for (struct sampler *sampler = samplers; sampler; sampler = sampler->next) {
    if (!sampler_claim(sampler)) continue;
    store_save_early(&sampler->store);
    sampler_release(sampler);
  }
}

/* The signal is about to stop the other threads, and must not stop this one. */
static void on_recording_end(void) {
  sampling_suspend_thread();
  PUBLISH(is_on, false);
  save_early_samples();
  usage_note_process();
}

/* Timers and perf events stay with the parent; the signal stack is inherited. */
static void on_fork_in_child(void) {
  struct sampler *sampler = samplers = this_sampler;
  free_samplers = NULL;
  stores_start();
  usage_mark_process();
  if (!sampler) return;
  sampler->next = NULL;
  sampler->tid = gettid_now();
  sampler->credit_ns = 0;
  sampler->usage.owed = (struct owed_usage){0};
  sampler->timers = (struct timers){0};
  sampler->counters = (struct counters){0};
  sampler->store.chunk = NULL;
  sampler->store.used = sampler->store.capacity = 0;
  if (!sampling_is_on()) return;
  counters_start(&sampler->counters);
  sampling_resume_thread();
}

static const struct recording_observer observer = {save_early_samples, sampling_begin_thread, on_fork_in_child,
                                                   on_recording_end};

static bool may_sample(void) {
  const char *obstacle = has_thread_sanitizer() ? "ThreadSanitizer cannot bear another tool's signal handler"
                         : !stores_start()      ? "the size budget has no room for them"
                                                : NULL;
  if (obstacle) remark("not_sampled", "no samples were taken: %s", obstacle);
  return !obstacle && pthread_key_create(&exit_key, on_thread_exit) == 0 &&
         timers_choose(settings.sample_rate, on_signal);
}

void sampling_start(void) {
  static bool has_begun;
  LOCKED;
  if (!has_begun && settings.sample_rate && may_sample()) {
    usage_mark_process();
    recording_observer = &observer;
    PUBLISH(is_on, true);
  }
  has_begun = true;
  sampling_begin_thread();
}
