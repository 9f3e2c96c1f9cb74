/* Preloaded before the profiler, this takes the address from each of the main thread's events.
 *
 * libomp does so itself, by chance: a thread that leaves a critical section clears the address that the main thread has
 * stored. The event then has none, or that of a later call within the runtime, which -DLEAVES_RUNTIMES_OWN gives it. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ompt/abi.h"

typedef void callback(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
typedef int set_function(int, callback *);

static omp_lookup real_lookup;
static struct omp_tool *profiler;
static callback *callbacks[64];

static void pass_on(enum omp_callback number, int address_at, uintptr_t *arguments) {
#ifdef LEAVES_RUNTIMES_OWN
  uintptr_t left = arguments[address_at] ? (uintptr_t)real_lookup : 0;
#else
  uintptr_t left = 0;
#endif
  if (gettid() == getpid()) arguments[address_at] = left;
  callbacks[number](arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

/* Each callback, and which of its arguments is the address. */
#define ROBBED(ROW)        \
  ROW(PARALLEL_BEGIN, 5)   \
  ROW(TASK_CREATE, 5)      \
  ROW(WORK, 5)             \
  ROW(MASKED, 3)           \
  ROW(SYNC_REGION, 4)      \
  ROW(SYNC_REGION_WAIT, 4) \
  ROW(REDUCTION, 4)        \
  ROW(MUTEX_ACQUIRE, 4)    \
  ROW(MUTEX_ACQUIRED, 2)

#define DEFINE(name, address_at)                                                                         \
  static void rob_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) { \
    pass_on(OMPT_CALLBACK_##name, address_at, (uintptr_t[]){a, b, c, d, e, f});                          \
  }
ROBBED(DEFINE)

#define LIST(name, address_at) [OMPT_CALLBACK_##name] = rob_##name,
static callback *const robbers[64] = {ROBBED(LIST)};

static int set_callback(int number, callback *function) {
  callbacks[number] = function;
  set_function *set = (set_function *)real_lookup("ompt_set_callback");
  return set(number, function && robbers[number] ? robbers[number] : function);
}

static omp_function lookup(const char *name) {
  return strcmp(name, "ompt_set_callback") == 0 ? (omp_function)set_callback : real_lookup(name);
}

static int initialize(omp_lookup runtimes_lookup, int device, uint64_t *data) {
  real_lookup = runtimes_lookup;
  fputs("addresses are taken\n", stderr);
  return profiler->initialize(lookup, device, data);
}

struct omp_tool *ompt_start_tool(unsigned version, const char *runtime) {
  static struct omp_tool thief;
  profiler = ((typeof(ompt_start_tool) *)dlsym(RTLD_NEXT, "ompt_start_tool"))(version, runtime);
  if (!profiler) return NULL;
  thief = (struct omp_tool){initialize, profiler->finalize, 0};
  return &thief;
}
