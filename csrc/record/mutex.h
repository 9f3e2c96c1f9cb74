/* Locks, critical sections and their kin. They need not nest, so they are kept apart from the stack. */
#pragma once
#include "record/writer.h"

void mutex_request(struct thread *thread, unsigned kind, uint32_t site, uint64_t lock);
/* Answers the request just made; does nothing without one. */
void mutex_acquired(struct thread *thread, uint64_t lock);
void mutex_released(struct thread *thread, uint64_t lock);
/* Whether the thread has asked for one, and has had no event since. */
static inline bool mutex_is_awaited(const struct thread *thread) {
  return thread->slot.request.lock && thread->slot.request_event == thread->slot.events;
}
/* NULL unless this thread holds it. */
struct dp_hold *mutex_hold(struct thread *thread, uint64_t lock);
