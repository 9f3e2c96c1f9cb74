#include "sampling/signal_stack.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/kernel.h"
#include "spool/messages.h"

enum {
  STACK_SIZE = 256 << 10, /* the program's handlers that ask for an alternate stack run here too */
  ROOM_FOR_HANDLERS = 16 << 10,
  LEAST_SIGNAL_FRAME = 4 << 10,
  AT_SIGNAL_FRAME_SIZE = 51,
};

static bool swap(const stack_t *stack, stack_t *old) { return syscall(SYS_sigaltstack, stack, old) == 0; }

/* With a page below it that stops an overflow. */
static void *map_stack(void) {
  size_t guard = (size_t)getpagesize();
  char *start = kernel_map(guard + STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (!start) return NULL;
  mprotect(start, guard, PROT_NONE);
  return start + guard;
}

bool signal_stack_ensure(struct signal_stack *stack) {
  stack_t current;
  if (swap(NULL, &current) && !(current.ss_flags & SS_DISABLE)) {
    /* A sample may come while one of the program's handlers runs there. */
    size_t needed = 2 * larger(getauxval(AT_SIGNAL_FRAME_SIZE), LEAST_SIGNAL_FRAME) + ROOM_FOR_HANDLERS;
    if (current.ss_size >= needed) return true;
    remark("threads_not_sampled",
           "a thread was not sampled while it had an alternate signal stack of %zu bytes; samples need %zu",
           current.ss_size, needed);
    return false;
  }
  if (!stack->memory) stack->memory = map_stack();
  if (stack->memory && swap(&(stack_t){.ss_sp = stack->memory, .ss_size = STACK_SIZE}, NULL)) return true;
  remark("threads_not_sampled", "a thread was not sampled: it got no stack for the signal handler: %m");
  return false;
}

bool signal_stack_release(const struct signal_stack *stack) {
  stack_t current;
  if (!swap(NULL, &current)) return false;
  return !stack->memory || current.ss_sp != stack->memory || swap(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

void signal_stack_hide(const struct signal_stack *stack, stack_t *answer) {
  if (stack->memory && answer->ss_sp == stack->memory) *answer = (stack_t){.ss_flags = SS_DISABLE};
}
