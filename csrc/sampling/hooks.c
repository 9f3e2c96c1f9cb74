/* Follows the program's threads, and keeps our signal stack from its sight. */
#include <errno.h>
#include <pthread.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "sampling/sampler.h"
#include "sampling/sampling.h"

struct start {
  void *(*function)(void *);
  void *argument;
  uint32_t creator;
};

OWN_FRAME static struct start begin_thread(struct start *given) {
  struct start start = *given;
  GUARDED;
  memory_give_back(given);
  thread_creator = start.creator;
  sampling_begin_thread();
  return start;
}

static void *run_thread(void *given) {
  struct start start = begin_thread(given);
  return start.function(start.argument);
}

OWN_FRAME static struct start *describe_start(void *(*function)(void *), void *argument) {
  LOCKED;
  static struct unwinder unwinder;
  static struct path path;
  struct start *start = memory_take(sizeof *start);
  if (!start) return NULL;
  *start = (struct start){function, argument};
  unwind_from_here(&unwinder);
  if (path_skip_to_program(&unwinder)) {
    path_collect(&path, &unwinder, MAX_PATH_FRAMES);
    uint32_t creator = path_number(&path, periods_per_sample == 1);
    start->creator = creator == NO_FRAME ? 0 : creator;
  }
  return start;
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *), void *argument,
                         word unused, const struct binding *binding) {
  (void)unused;
  __typeof__(pthread_create) *create = binding->target;
  struct start *start = describe_start(function, argument);
  int error = start ? create(thread, attributes, run_thread, start) : create(thread, attributes, function, argument);
  GUARDED;
  if (error) memory_give_back(start);
  if (sampling_is_on()) timers_keep_handler();
  return error;
}

static int swap_signal_stack(const stack_t *stack, stack_t *old, word c, word d, word e,
                             const struct binding *binding) {
  (void)c, (void)d, (void)e;
  __typeof__(sigaltstack) *swap = binding->target;
  const struct sampler *sampler = this_sampler;
  if (!sampler) return swap(stack, old);
  struct guard guard = guard_enter(false);
  bool changes = stack && sampler->tid == gettid_now() && sampling_is_on(); /* a child of vfork has another id */
  if (changes) sampling_suspend_thread();
  int answer = swap(stack, old);
  if (answer != 0) guard.error_number = errno;
  if (answer == 0 && old) signal_stack_hide(&sampler->stack, old);
  if (changes) sampling_resume_thread();
  guard_leave(&guard);
  return answer;
}

static bool is_sampled(const struct module *importer) { return is_any_module(importer) && sampling_is_on(); }

static const struct hook rows[] = {
    {"pthread_create", 0, ENTRY_PASSES_BINDING, WRAP(create_thread), .scope = FOR_ANY},
    {"sigaltstack", 0, ENTRY_PASSES_BINDING, WRAP(swap_signal_stack), .scope = FOR_ANY},
    {0},
};

const struct hook_table sampling_hooks = {rows, {"pthread_create", "sigaltstack"}, is_sampled};
