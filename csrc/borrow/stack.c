#include "borrow/stack.h"

#include "borrow/memory.h"

enum { MIN_SEGMENT_SIZE = 8000 };

/* Segments never move, because other threads read what lies in them. */
struct segment {
  struct segment *below;
  struct segment *above; /* kept for the next time */
  size_t size;
  struct side_stack left; /* where the one below was left */
};

THREAD_LOCAL struct side_stack side_stack;
static THREAD_LOCAL struct segment *segment;

static char *start_of(const struct segment *each) { return (char *)round_up((uintptr_t)(each + 1), SIDE_ALIGNMENT); }

static void release_from(struct segment *each) {
  while (each) {
    struct segment *above = each->above;
    memory_give_back(each);
    each = above;
  }
}

bool side_stack_grow(size_t size) {
  struct segment *next = segment ? segment->above : NULL;
  if (!next || next->size < size) {
    size = larger(size, segment ? smaller(2 * segment->size, 1 << 20) : MIN_SEGMENT_SIZE);
    struct segment *fresh = memory_take(sizeof *fresh + SIDE_ALIGNMENT + size);
    if (!fresh) return false;
    release_from(next);
    *fresh = (struct segment){.below = segment, .size = size};
    if (segment) segment->above = fresh;
    next = fresh;
  }
  next->left = side_stack;
  segment = next;
  side_stack = (struct side_stack){start_of(next), start_of(next) + next->size};
  return true;
}

/* Each entry ends with its own start. */
void side_stack_push(size_t size) {
  char *start = side_stack.top;
  side_stack.top += round_up(size + sizeof start, SIDE_ALIGNMENT);
  ((char **)side_stack.top)[-1] = start;
}

void side_stack_pop(void) {
  while (UNLIKELY(side_stack.top == start_of(segment))) {
    side_stack = segment->left;
    segment = segment->below;
  }
  side_stack.top = ((char **)side_stack.top)[-1];
}

void side_stack_release(void) {
  while (segment && segment->below) segment = segment->below;
  release_from(segment);
  segment = NULL;
  side_stack = (struct side_stack){0};
}
