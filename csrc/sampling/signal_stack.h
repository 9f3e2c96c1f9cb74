/* The handler runs on an alternate stack, because the thread's own may have no room left. It is ours unless the
 * program has one, and the program never sees ours. */
#pragma once
#include <signal.h>

#include "base/base.h"

struct signal_stack {
  void *memory;
};

/* Whether the calling thread now has one with room for a sample. If not, a note says why. */
bool signal_stack_ensure(struct signal_stack *stack);
/* For a thread that ends. False if it is still in use. */
bool signal_stack_release(const struct signal_stack *stack);
/* Changes what the kernel answered into what it would have answered without us. */
void signal_stack_hide(const struct signal_stack *stack, stack_t *answer);
