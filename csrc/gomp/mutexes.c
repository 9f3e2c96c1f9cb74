/* libgomp's critical sections, locks, ordered regions and the atomics that take its lock. */
#include "gomp/gomp.h"
#include "record/mutex.h"
#include "record/span.h"

/* The unnamed mutexes exist once in each libgomp, and an ordered region's once in each team. */
HOT_INLINE uint64_t lock_id(struct thread *thread, const struct binding *binding, const void *lock) {
  if (binding->entry.traits & GOMP_HAS_ARGUMENT) return (uintptr_t)lock;
  if (binding->entry.kind != DP_ORDERED) return binding->runtime->base + binding->entry.kind;
  const struct dp_frame *member = span_find(thread, DP_IMPLICIT_TASK);
  return (member ? handle_id(member->id) : thread->slot.block.slot) << 1 | 1;
}

/* A nest lock that its owner takes again is not acquired anew. */
HOT_INLINE bool nest(struct thread *thread, const struct binding *binding, uint64_t lock, int step) {
  struct dp_hold *hold = UNLIKELY(binding->entry.traits & GOMP_NESTABLE) ? mutex_hold(thread, lock) : NULL;
  if (!hold || (step < 0 && hold->nesting == 0)) return false;
  hold->nesting = (uint16_t)(hold->nesting + step);
  if (span_instant(thread, DP_NEST_LOCK, hold->site)) timeline_field(thread, DP_FIELD_CODE, step > 0 ? 1 : 2);
  return true;
}

/* Answers the lock's id if an answer is to be recorded, else 0. */
HOT_INLINE uint64_t request(const struct binding *binding, void *lock) {
  WRITING(thread);
  uint64_t id = thread ? lock_id(thread, binding, lock) : 0;
  if (!id || nest(thread, binding, id, 1)) return 0;
  mutex_request(thread, binding->entry.kind, site_of_call(thread, binding->entry.kind, NULL), id);
  return id;
}

HOT_INLINE void acquired(uint64_t id) {
  WRITING_END(thread);
  if (thread) mutex_acquired(thread, id);
}

HOT_PATH void gomp_acquire(void *lock) {
  const struct binding *binding = noted_binding();
  uint64_t id = request(binding, lock);
  CALL_TARGET(binding, gomp_acquire, lock);
  if (id) acquired(id);
}

/* Recorded after the release, so that the cost of recording keeps no other thread waiting. */
HOT_PATH void gomp_release(void *lock) {
  const struct binding *binding = noted_binding();
  CALL_TARGET(binding, gomp_release, lock);
  WRITING_END(thread);
  if (!thread) return;
  uint64_t id = lock_id(thread, binding, lock);
  if (!nest(thread, binding, id, -1)) mutex_released(thread, id);
}

/* A test never waits and may fail, so it is recorded when it succeeds. */
int gomp_test_lock(void *lock) {
  const struct binding *binding = noted_binding();
  int result = CALL_TARGET(binding, gomp_test_lock, lock);
  uint64_t id = result ? request(binding, lock) : 0;
  if (id) acquired(id);
  return result;
}

void *gomp_before_lock_life(struct call *call) {
  WRITING(thread);
  enum dp_kind kind = call->origin.entry->kind;
  if (thread && span_instant(thread, kind, site_of_call(thread, kind, NULL))) {
    timeline_field(thread, DP_FIELD_LOCK, thread->last_lock = call->registers[0]);
  }
  return NULL;
}
