/* Explicit tasks. A task is known by the handle that task_create gave it. */
#pragma once
#include "record/span.h"

/* In a task's handle. */
#define TASK_OF_TASKLOOP HANDLE_FLAG

HOT_INLINE uint64_t task_create(struct thread *thread, uint32_t site, bool counted) {
  struct dp_slot *slot = &thread->slot;
  site = thread_admit(thread, site);
  if (UNLIKELY(!site)) return handle_make(thread, 0, ++thread->operations_begun);
  timeline_event(thread, DP_TASK_CREATE, site, counted ? 0 : DP_UNCOUNTED, thread_now(thread));
  thread->totals[site].count += counted;
  return handle_make(thread, site, ++slot->tasks_created);
}

/* Most tasks run soon, on the thread that made them, and so need no word for their id. */
HOT_INLINE void task_begin_at(struct thread *thread, uint64_t task, uint64_t now) {
  uint64_t age = handle_id(handle_make(thread, 0, thread->slot.tasks_created)) - handle_id(task) + 1;
  if (age > LOW_BITS(DP_DETAIL_BITS) || handle_slot(task) != thread->slot.block.slot) age = 0;
  struct dp_frame *frame = span_push(thread, DP_TASK, handle_site(task), (uint32_t)age, false, now);
  frame->id = task;
  frame->flags = task & TASK_OF_TASKLOOP ? FRAME_TASKLOOP : 0;
  if (age == 0 && frame->site) timeline_field(thread, DP_FIELD_ID, handle_id(task));
}

/* Writes the dependences of one task, or of the open taskwait if `task` is 0, as many events as they need. */
struct dependence_writer {
  struct thread *thread;
  uint64_t task;
  size_t written;
};

static inline void dependence_write(struct dependence_writer *writer, enum dp_field type, const void *address) {
  struct thread *thread = writer->thread;
  uint32_t site = writer->task ? handle_site(writer->task) : span_top(thread)->site;
  if (!site) return;
  if (writer->written++ % (MAX_FIELDS - 1) == 0) {
    timeline_event(thread, DP_DEPENDENCES, site, 0, thread->slot.block.end_tick);
    if (writer->task) timeline_field(thread, DP_FIELD_ID, handle_id(writer->task));
  }
  timeline_field(thread, type, (uintptr_t)address);
}
