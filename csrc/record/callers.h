/* A construct has one site for each call path that reaches it, and so exact totals for each. The first path keeps the
 * original site, and later ones get copies. Unwinding costs more than an event may, so a thread remembers where on its
 * stack each path's return addresses lay, and only looks whether they are there again. */
#pragma once
#include "base/account.h"
#include "borrow/reading.h"
#include "record/writer.h"

struct return_slot {
  uintptr_t offset; /* from the stack pointer */
  uintptr_t value;  /* 0 ends the list */
};

struct known_path {
  struct known_path *next;
  uint64_t surroundings;
  uintptr_t stack_pointer;
  uintptr_t reach; /* the last offset */
  uint32_t site;
  struct return_slot slots[];
};

HOT_INLINE bool has_callers(unsigned kind, enum dp_address_role role) {
  if (is_region(kind) || kind == DP_COMPUTE) return true;
  /* After a tail call a team's threads would disagree on the path. */
  return role == DP_ADDRESS_RETURN && (kind == DP_LOOP || kind == DP_SECTIONS || kind == DP_SINGLE ||
                                       kind == DP_BARRIER || kind == DP_CRITICAL || kind == DP_LOCK);
}

/* The innermost task's site, and that of the innermost range within it. */
HOT_INLINE uint64_t surroundings_of(const struct thread *thread) {
  uint64_t range = 0;
  for (const struct dp_frame *frame = thread->frames + thread->slot.depth; frame-- > thread->frames;) {
    if (frame->kind == DP_IMPLICIT_TASK || frame->kind == DP_TASK) return (uint64_t)frame->site << 32 | range;
    if (frame->kind == DP_RANGE && !range) range = frame->site;
  }
  return range;
}

/* A path applies at another depth too, where it is sure that all its slots lie in the thread's own stack. */
HOT_INLINE bool is_on_path(const struct known_path *path, uintptr_t stack, uint64_t surroundings) {
  if (path->surroundings != surroundings) return false;
  if (stack < known_stack.low || stack + path->reach >= known_stack.high) {
    if (stack != path->stack_pointer) return false;
  }
  for (const struct return_slot *slot = path->slots; slot->value; slot++) {
    if (*(const uintptr_t *)(stack + slot->offset) != slot->value) return false;
  }
  return true;
}

COLD uint32_t callers_search(struct thread *thread, uint32_t original, unsigned kind, uintptr_t stack);

HOT_INLINE uint32_t site_for_caller(const struct thread *thread, uint32_t original, unsigned kind) {
  const struct known_path *latest = LIKELY(original < thread->known_path_count) ? thread->known_paths[original] : NULL;
  uintptr_t stack = stack_pointer();
  if (LIKELY(latest && is_on_path(latest, stack, surroundings_of(thread)))) return latest->site;
  return callers_search(this_thread, original, kind, stack);
}

/* For a thread that ends. */
void callers_forget(struct thread *thread);
