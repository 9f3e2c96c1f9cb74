/* A thread that sleeps gets no signal, and must get none. So the calls that may block are timed, and one is sampled
 * when they have taken a period. */
#include "borrow/guard.h"
#include "sampling/sampler.h"
#include "sampling/sampling.h"

enum { CALL_IS_IO = ENTRY_FIRST_PRIVATE_TRAIT, BUFFERED_BYTES = 512 };

typedef word any_function(word a, word b, word c, word d, word e);

OWN_FRAME static void take_sample(struct sampler *sampler, const struct binding *binding) {
  GUARDED;
  /* A child of vfork has its parent's variables. */
  if (sampler->tid != gettid_now() || !sampler_claim(sampler)) return;
  sample_blocked_call(sampler, binding->target, binding->entry.traits & CALL_IS_IO ? DP_AFTER_IO : DP_AFTER_SLEEP);
  sampler_release(sampler);
}

static word time_call(word a, word b, word c, word d, word e, const struct binding *binding) {
  uint64_t start = clock_now();
  word answer = ((any_function *)binding->target)(a, b, c, d, e);
  struct sampler *sampler = this_sampler;
  if (sampler && usage_add_blocking(&sampler->usage, clock_now() - start)) take_sample(sampler, binding);
  return answer;
}

/* Timing a small item would take as long as buffering it does. */
static word time_large_items(word items, word size, word count, word stream, word e, const struct binding *binding) {
  if (size * count < BUFFERED_BYTES) return ((any_function *)binding->target)(items, size, count, stream, e);
  return time_call(items, size, count, stream, e, binding);
}

static bool is_sampled(const struct module *importer) { return is_programs_module(importer) && sampling_is_on(); }

#define SLEEPS(pattern) {pattern, 0, ENTRY_PASSES_BINDING, WRAP(time_call), .scope = FOR_ANY}
#define DOES_IO(pattern, wrapper) {pattern, 0, ENTRY_PASSES_BINDING | CALL_IS_IO, WRAP(wrapper), .scope = FOR_ANY}

static const struct hook rows[] = {
    SLEEPS("{,u,nano,clock_nano}sleep"),
    SLEEPS("{poll,ppoll,select,epoll_wait,wait,waitpid,system}"),
    SLEEPS("pthread_{join,barrier_wait,cond_wait,cond_timedwait,cond_clockwait}"),
    SLEEPS("sem_{,timed}wait"),
    DOES_IO("{,p}{read,write}{,v}{,64}", time_call),
    DOES_IO("{open,openat,creat,fopen}{,64}", time_call),
    DOES_IO("{__read_chk,close,fclose,fflush,fsync,fdatasync,msync,sync}", time_call),
    DOES_IO("{send,recv,accept,connect}", time_call),
    DOES_IO("f{read,write}", time_large_items),
    {0},
};

const struct hook_table blocking_hooks = {rows, {""}, is_sampled, .of_c_library = true};
