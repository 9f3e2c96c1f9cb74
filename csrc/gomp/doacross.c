/* Loop nests with `ordered(n)`, whose iterations wait for each other. A wait takes an index for each loop of the nest,
 * and C can pass on only a fixed number of arguments. */
#include <stdarg.h>

#include "borrow/guard.h"
#include "gomp/gomp.h"
#include "spool/messages.h"

enum { PASSED_INDICES = 8 };

static bool has_deeper_nest;

void *gomp_before_nest(struct call *call) {
  if (UNLIKELY((unsigned)call->registers[0] > PASSED_INDICES) && !LOAD(has_deeper_nest)) {
    GUARDED;
    PUBLISH(has_deeper_nest, true);
    remark("deep_nest", "from the first `ordered(n)` with n above %d on, waiting for another iteration counts as work",
           PASSED_INDICES);
  }
  return binding_of(call)->runtime->is_plain_libgomp ? gomp_before_work(call) : NULL;
}

void *gomp_before_iteration(struct call *call) { return LOAD(has_deeper_nest) ? binding_of(call)->target : NULL; }

/* The words that follow a shallower nest's indices do no harm. */
__attribute__((no_sanitize_address)) void gomp_wait_for_iteration(word first, ...) {
  const struct binding *binding = noted_binding();
  word rest[PASSED_INDICES - 1];
  va_list arguments;
  va_start(arguments, first);
  for (size_t i = 0; i < COUNT_OF(rest); i++) rest[i] = va_arg(arguments, word);
  va_end(arguments);
  bool is_reported = binding->runtime->base ? !sightings.ompt_active : sightings.ompt_is_ours;
  if (is_reported) iteration_wait_begin();
  CALL_TARGET(binding, gomp_wait_for_iteration, first, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], rest[6]);
  if (is_reported) iteration_wait_end();
}
