/* Takes one sample. */
#include "borrow/guard.h"
#include "record/control.h"
#include "record/enclosures.h"
#include "record/mutex.h"
#include "record/recording.h"
#include "record/span.h"
#include "sampling/sampler.h"

enum { MAX_SCOPE = 32, SEARCHED_FRAMES = 64 };

/* Innermost first. */
struct scope {
  uint32_t count;
  uint32_t sites[MAX_SCOPE];
};

static void add_site(struct scope *scope, uint32_t site) {
  for (uint32_t i = 0; i < scope->count; i++) {
    if (scope->sites[i] == site) return;
  }
  if (site && scope->count < MAX_SCOPE) scope->sites[scope->count++] = site;
}

/* A frame is whole before the depth counts it, so this may interrupt the thread's writer. */
static void collect_scope(struct scope *scope, const struct thread *thread) {
  if (mutex_is_awaited(thread) && !mutex_hold((struct thread *)thread, thread->slot.request.lock)) {
    add_site(scope, thread->slot.request.site);
  }
  for (uint32_t i = thread->hold_count; i-- > 0;)
    add_site(scope, thread->slot.holds[i].lock ? thread->slot.holds[i].site : 0);
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    /* The middle of a deep stack only repeats its ends. */
    if (depth > SEARCHED_FRAMES && thread->slot.depth - depth > SEARCHED_FRAMES) depth = SEARCHED_FRAMES;
    const struct dp_frame *frame = &thread->frames[depth];
    add_site(scope, frame->site);
    if (!(frame->flags & FRAME_WORKER)) continue;
    for (uint32_t link = frame->enclosure; link; link = enclosure_outer(link)) add_site(scope, enclosure_site(link));
  }
}

static bool number_frames(const struct sampler *sampler, const struct scope *scope, struct dp_sample *sample,
                          bool may_add) {
  sample->frame = sample->flags & DP_IN_PROFILER ? 0 : path_number(&sampler->path, may_add);
  sample->scope = 0;
  for (uint32_t i = scope->count; i-- > 0;) {
    sample->scope = frame_number(sample->scope, (struct frame){scope->sites[i], 0, DP_OPEN_SITE}, may_add);
  }
  return sample->frame != NO_FRAME && sample->scope != NO_FRAME;
}

/* Completes the sample but for its amounts. False if it must be put off, or is lost. */
static bool locate(struct sampler *sampler, struct dp_sample *sample) {
  const struct thread *thread = this_thread;
  bool is_in_profiler = sample->flags & DP_IN_PROFILER;
  struct scope scope = {0};
  if (thread && !is_in_profiler) {
    collect_scope(&scope, thread);
    sample->kind = mutex_is_awaited(thread) ? thread->slot.request.kind : span_top((struct thread *)thread)->kind;
  }
  sample->tick = clock_now();
  sample->thread = thread ? thread->slot.block.thread : DP_NO_THREAD;
  sample->tid = sampler->tid;
  if (store_has_room(&sampler->store) && number_frames(sampler, &scope, sample, false)) return true;
  if (is_in_profiler || !guard_try_lock()) return false;
  bool is_kept = store_make_room(&sampler->store) && number_frames(sampler, &scope, sample, true);
  guard_unlock();
  if (!is_kept) store_count_lost();
  return is_kept;
}

/* Takes whole microseconds from what is owed. */
static uint32_t take_us(uint64_t *ns) {
  uint64_t us = smaller(*ns / 1000, UINT32_MAX);
  *ns -= us * 1000;
  return (uint32_t)us;
}

static uint64_t threshold_ns(void) { return sample_period_ns * LOAD(periods_per_sample); }

/* The sample also stands for the CPU time of those that were left out or put off before it. */
static void store_timed(struct sampler *sampler, struct dp_sample sample, struct cpu_time own) {
  struct usage *usage = &sampler->usage;
  uint64_t cpu = own.user_ns + own.kernel_ns;
  uint64_t kernel = cpu ? (uint64_t)((double)sampler->credit_ns * (double)own.kernel_ns / (double)cpu) : 0;
  uint64_t user = sampler->credit_ns - smaller(kernel, sampler->credit_ns);
  sample.kernel_us = take_us(&kernel);
  sample.user_us = take_us(&user);
  sampler->credit_ns = user + kernel;
  sample.asleep_us = take_us(&usage->owed.asleep_ns);
  sample.preempted_us = take_us(&usage->owed.preempted_ns);
  sample.page_faults = (uint32_t)smaller(usage->owed.page_faults, UINT32_MAX);
  usage->owed.page_faults -= sample.page_faults;
  counters_take(&sampler->counters, sample.counters);
  store_put(&sampler->store, sample);
}

/* Where perf events sample user code, the timer is left with the kernel's time. */
static struct cpu_time measure(struct sampler *sampler, bool is_from_perf) {
  const struct timers *timers = &sampler->timers;
  struct usage *usage = &sampler->usage;
  if (!is_from_perf || !timers->has_timer) usage_update(usage, sampler->tid);
  if (is_from_perf) return usage_take_period(usage, sample_period_ns);
  return timers->perf_page ? usage_take_kernel(usage, sample_period_ns) : usage_take_cpu(usage);
}

/* A pause's time belongs to no sample. */
static bool is_left_out(struct sampler *sampler) {
  if (!control_is_paused() && !recording_has_stopped()) return false;
  sampler->usage.owed = (struct owed_usage){0};
  sampler->usage.blocked_ns = 0;
  counters_take(&sampler->counters, (uint32_t[DP_COUNTERS]){0});
  return true;
}

void sample_signal(struct sampler *sampler, bool is_from_perf, const ucontext_t *context, bool is_in_profiler) {
  struct cpu_time own = measure(sampler, is_from_perf);
  uint64_t cpu = own.user_ns + own.kernel_ns;
  if (is_left_out(sampler) || cpu == 0) return;
  sampler->credit_ns += cpu;
  if (LOAD(periods_per_sample) > 1 && sampler->credit_ns + sampler->usage.owed.asleep_ns < threshold_ns()) return;
  struct dp_sample sample = {.flags = DP_IN_PROFILER,
                             .changed_registers = glance_changed_registers(&sampler->registers, context)};
  if (!is_in_profiler) {
    unwind_from_signal(&sampler->unwinder, context);
    known_stack_extend(sampler->unwinder.registers[STACK_POINTER]);
    sample.flags = glance_flags(&sampler->unwinder);
    path_collect(&sampler->path, &sampler->unwinder, MAX_PATH_FRAMES);
  }
  if (locate(sampler, &sample)) store_timed(sampler, sample, own);
}

void sample_blocked_call(struct sampler *sampler, const void *callee, enum dp_sample_flag flag) {
  struct usage *usage = &sampler->usage;
  struct path *path = &sampler->path;
  usage_update(usage, sampler->tid);
  usage_end_blocking(usage, threshold_ns());
  if (is_left_out(sampler) || usage->blocked_ns < threshold_ns() / 8) return;
  unwind_from_here(&sampler->unwinder);
  while (sampler->unwinder.code.owner == DP_OF_PROFILER && unwind_step(&sampler->unwinder) == UNWIND_MORE) {
  }
  path_collect(path, &sampler->unwinder, MAX_PATH_FRAMES - 1);
  path_add_callee(path, callee);
  struct dp_sample sample = {.flags = flag, .changed_registers = UINT8_MAX};
  if (!locate(sampler, &sample)) return;
  sample.asleep_us = take_us(&usage->blocked_ns);
  sample.preempted_us = take_us(&usage->owed.preempted_ns);
  store_put(&sampler->store, sample);
}
