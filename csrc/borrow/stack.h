/* The stack: what stays under the program's own code, as in recursive tasks, is at most 64 bytes a level. A wrapper of
 * such a call only calls; its work is in functions that have returned, and what it must keep is on this side stack. */
#pragma once
#include "base/base.h"

/* For the functions that a wrapper calls before and after, whose variables must not become the wrapper's. */
#define OWN_FRAME __attribute__((noinline))

enum { SIDE_ALIGNMENT = 64 };

struct side_stack {
  char *top;
  char *end;
};

extern THREAD_LOCAL struct side_stack side_stack;

COLD bool side_stack_grow(size_t size);
/* For a thread that ends. */
void side_stack_release(void);
/* Keeps what side_stack_room has just given, until the matching pop. */
void side_stack_push(size_t size);
void side_stack_pop(void);

/* Memory that is the thread's until it next asks; NULL if there is none. */
HOT_INLINE void *side_stack_room(size_t size) {
  size += 2 * SIDE_ALIGNMENT;
  return LIKELY(size <= (size_t)(side_stack.end - side_stack.top)) || side_stack_grow(size) ? side_stack.top : NULL;
}
