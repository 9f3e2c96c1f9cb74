/* What the parts of sampling share: one thread's state. When the thread ends, the next one takes it over. */
#pragma once
#include "base/io.h"
#include "borrow/stack.h"
#include "record/paths.h"
#include "sampling/counters.h"
#include "sampling/glance.h"
#include "sampling/signal_stack.h"
#include "sampling/store.h"
#include "sampling/timers.h"
#include "sampling/usage.h"

struct sampler {
  struct sampler *next;
  struct sampler *next_free;
  bool is_claimed;
  int32_t tid;
  uint64_t credit_ns; /* CPU time that no sample stands for yet */
  struct timers timers;
  struct counters counters;
  struct signal_stack stack;
  struct usage usage;
  struct registers_seen registers;
  struct sample_store store;
  struct unwinder unwinder;
  struct path path;
};

extern THREAD_LOCAL struct sampler *this_sampler;

/* Whoever changes its samples claims it first, against its own handler and other threads. */
static inline bool sampler_claim(struct sampler *sampler) {
  return !__atomic_test_and_set(&sampler->is_claimed, __ATOMIC_ACQUIRE);
}
static inline void sampler_release(struct sampler *sampler) { __atomic_clear(&sampler->is_claimed, __ATOMIC_RELEASE); }

/* For the thread's signal handler. */
void sample_signal(struct sampler *sampler, bool is_from_perf, const ucontext_t *context, bool is_in_profiler);
/* When a call that may block has returned. */
void sample_blocked_call(struct sampler *sampler, const void *callee, enum dp_sample_flag flag);
