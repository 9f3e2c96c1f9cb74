#include "record/mutex.h"

#include "base/account.h"

struct dp_hold *mutex_hold(struct thread *thread, uint64_t lock) {
  for (uint32_t i = thread->hold_count; i-- > 0;) {
    if (thread->slot.holds[i].lock == lock) return &thread->slot.holds[i];
  }
  return NULL;
}

void mutex_request(struct thread *thread, unsigned kind, uint32_t site, uint64_t lock) {
  struct dp_slot *slot = &thread->slot;
  site = thread_admit(thread, site);
  if (UNLIKELY(!site)) {
    slot->request.lock = 0;
    return;
  }
  uint64_t now = thread_now(thread);
  timeline_event(thread, kind, site, 0, now);
  if (lock != thread->last_lock) timeline_field(thread, DP_FIELD_LOCK, thread->last_lock = lock);
  slot->request = (struct dp_hold){lock, now, site, (uint16_t)kind, 0};
  slot->request_event = slot->events;
}

/* A lock that another thread released for us is still listed, and takes its old place. */
COLD static struct dp_hold *place_for(struct thread *thread, uint64_t lock) {
  struct dp_hold *hold = mutex_hold(thread, lock);
  if (!hold) hold = mutex_hold(thread, 0);
  if (!hold && thread->hold_count < DP_HOLDS) hold = &thread->slot.holds[thread->hold_count++];
  return hold;
}

void mutex_acquired(struct thread *thread, uint64_t lock) {
  struct dp_slot *slot = &thread->slot;
  const struct dp_hold *request = &slot->request;
  if (UNLIKELY(!lock || request->lock != lock || slot->request_event != slot->events)) return;
  uint64_t now = thread_now(thread);
  struct dp_hold *hold = LIKELY(thread->hold_count == 0) ? &slot->holds[thread->hold_count++] : place_for(thread, lock);
  timeline_event(thread, DP_ACQUIRED, request->site, hold ? (uint32_t)(hold - slot->holds) : DP_UNTRACKED, now);
  if (hold) *hold = (struct dp_hold){lock, now, request->site, request->kind, 0};
  uint64_t waited = now - request->since_tick;
  struct dp_totals *totals = &thread->totals[request->site];
  totals->count++;
  totals->wait_ticks += waited;
  account_time(slot, totals, waited, slot->context);
  account_wait(slot, waited);
}

void mutex_released(struct thread *thread, uint64_t lock) {
  struct dp_slot *slot = &thread->slot;
  struct dp_hold *hold = lock ? mutex_hold(thread, lock) : NULL;
  if (UNLIKELY(!hold)) return;
  uint64_t now = thread_now(thread);
  timeline_event(thread, DP_RELEASED, hold->site, (uint32_t)(hold - slot->holds), now);
  account_time(slot, &thread->totals[hold->site], now - hold->since_tick, slot->context);
  hold->lock = 0;
  while (thread->hold_count > 0 && slot->holds[thread->hold_count - 1].lock == 0) thread->hold_count--;
}
