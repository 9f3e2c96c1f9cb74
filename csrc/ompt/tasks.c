/* Explicit tasks and their dependences. */
#include "device/hashes.h"
#include "ompt/callbacks.h"
#include "record/task.h"

/* libomp stands a task in for a wait on dependences; its tool word gets this in place of a handle. */
#define STANDS_FOR_TASKWAIT 1

static uint64_t handle_in(const uint64_t *word) { return word && *word & HANDLE_VALID ? *word : 0; }

/* libomp splits a large taskloop by tasks that make more tasks. A splitter's first child takes over its count. */
COLD static uint64_t create_for_taskloop(struct thread *thread, struct dp_frame *maker) {
  bool counted = maker->kind == DP_TASKLOOP || maker->flags & FRAME_SPLITTER;
  uint32_t site = maker->site;
  if (maker->kind == DP_TASKLOOP) {
    site = site_under(site, DP_TASK, NULL);
  } else {
    maker->flags |= FRAME_SPLITTER;
  }
  return task_create(thread, site, counted) | TASK_OF_TASKLOOP;
}

static bool is_splitting(const struct dp_frame *top, const void *codeptr) {
  if (!(top->flags & FRAME_TASKLOOP) || !is_lost(codeptr)) return false;
  /* A splitter runs none of the program's code, so no call comes between its beginning and its first child. */
  return top->flags & FRAME_SPLITTER || !has_unspent_call(DP_TASK);
}

void on_task_create(uint64_t *creator, const void *frame, uint64_t *task, int flags, int has_dependences,
                    const void *codeptr) {
  (void)creator, (void)frame, (void)has_dependences;
  WRITING(thread);
  if (!thread || flags & OMPT_TASK_INITIAL) return;
  struct dp_frame *top = span_top(thread);
  if (UNLIKELY(flags & OMPT_TASK_TASKWAIT)) {
    span_begin(thread, DP_TASKWAIT, callback_site(thread, DP_TASKWAIT, codeptr, NULL));
    *task = STANDS_FOR_TASKWAIT;
  } else if (UNLIKELY(top->kind == DP_TASKLOOP || is_splitting(top, codeptr))) {
    *task = create_for_taskloop(thread, top);
  } else {
    const char *name = flags & OMPT_TASK_TARGET ? "target" : NULL;
    *task = task_create(thread, callback_site(thread, DP_TASK, codeptr, name), true);
  }
}

/* The innermost task's frame below `depth`, or NULL if the implicit task comes first. */
static const struct dp_frame *task_below(const struct thread *thread, uint32_t depth) {
  while (depth-- > 0) {
    if (thread->frames[depth].kind == DP_IMPLICIT_TASK) break;
    if (thread->frames[depth].kind == DP_TASK) return &thread->frames[depth];
  }
  return NULL;
}

static uint64_t handle_below(const struct thread *thread, const struct dp_frame *frame) {
  const struct dp_frame *below = task_below(thread, (uint32_t)(frame - thread->frames));
  return below ? below->id : 0;
}

/* Whether `current` is over, since `running` is the task under it. An untied task's part may end unreported, when
 * another thread finishes the task. */
static bool ended_unreported(const struct thread *thread, const struct dp_frame *current, uint64_t running) {
  return current && current->id != running && handle_below(thread, current) == running;
}

void return_to_task(struct thread *thread, const uint64_t *task) {
  const struct dp_frame *current = task_below(thread, thread->slot.depth);
  if (UNLIKELY(ended_unreported(thread, current, handle_in(task))) && task) {
    span_end_frame(thread, current, DP_SUSPENDED, thread_now(thread));
  }
}

/* Answers whether an untied `prior` has only given the thread back to the task under it. */
static bool leave_current_task(struct thread *thread, uint64_t prior, uint64_t next, uint64_t now) {
  const struct dp_frame *current = task_below(thread, thread->slot.depth);
  bool returns = current->id == prior && handle_below(thread, current) == next;
  if (returns || ended_unreported(thread, current, prior)) span_end_frame(thread, current, DP_SUSPENDED, now);
  return returns;
}

HOT_PATH static void switch_tasks(uint64_t prior, uint64_t next) {
  WRITING(thread);
  if (!thread) return;
  uint64_t now = thread_now(thread);
  if (task_below(thread, thread->slot.depth) && leave_current_task(thread, prior, next, now)) return;
  if (UNLIKELY(next & TASK_OF_TASKLOOP) && has_unspent_call(DP_TASK)) spend_last_call();
  if (LIKELY(next)) task_begin_at(thread, next, now);
}

COLD static void note_status(struct thread *thread, enum dp_kind kind, uint64_t task, int status) {
  if (!handle_site(task) || !span_instant(thread, kind, handle_site(task))) return;
  timeline_field(thread, DP_FIELD_ID, handle_id(task));
  timeline_field(thread, DP_FIELD_CODE, (uint64_t)status);
}

COLD static void finish_covered_task(struct thread *thread, uint64_t task, enum dp_ending ending, int status) {
  if (task) return_to_task(thread, &task);
  const struct dp_frame *current = task_below(thread, thread->slot.depth);
  if (current && current->id == task) {
    if (thread->pending_hash_count) device_hash_all_arrived(thread);
    span_end_innermost(thread, DP_TASK, ending, thread_now(thread));
  } else {
    note_status(thread, DP_TASK_STATUS, task, status);
  }
}

HOT_PATH static void finish_task(uint64_t task, enum dp_ending ending, int status) {
  WRITING(thread);
  if (!thread) return;
  const struct dp_frame *top = span_ending_alone(thread, DP_TASK);
  if (LIKELY(top && top->id == task && !thread->pending_hash_count)) {
    span_pop(thread, top, DP_TASK, ending, thread_now(thread));
  } else {
    finish_covered_task(thread, task, ending, status);
  }
}

COLD static void note_other_change(uint64_t task, int status) {
  WRITING(thread);
  if (!thread) return;
  if (status == OMPT_TASKWAIT_COMPLETE) {
    span_end(thread, DP_TASKWAIT);
  } else {
    bool fulfilled = status == OMPT_TASK_EARLY_FULFILL || status == OMPT_TASK_LATE_FULFILL;
    note_status(thread, fulfilled ? DP_TASK_FULFILL : DP_TASK_STATUS, task, status);
  }
}

void on_task_schedule(uint64_t *prior, int status, uint64_t *next) {
  uint64_t task = handle_in(prior);
  if (status == OMPT_TASK_SWITCH || status == OMPT_TASK_YIELD) {
    switch_tasks(task, handle_in(next));
  } else if (status == OMPT_TASK_COMPLETE || status == OMPT_TASK_CANCEL || status == OMPT_TASK_DETACH) {
    enum dp_ending ending = status == OMPT_TASK_CANCEL ? DP_CANCELLED : DP_DETACHED;
    finish_task(task, status == OMPT_TASK_COMPLETE ? DP_FINISHED : ending, status);
  } else {
    note_other_change(task, status);
  }
}

static enum dp_field dependence_field(int type) {
  switch (type) {
    case OMPT_DEPENDENCE_TYPE_IN:
      return DP_FIELD_DEPEND_IN;
    case OMPT_DEPENDENCE_TYPE_MUTEXINOUTSET:
      return DP_FIELD_DEPEND_MUTEX;
    case OMPT_DEPENDENCE_TYPE_INOUTSET:
      return DP_FIELD_DEPEND_SET;
    case OMPT_DEPENDENCE_TYPE_OUT_ALL_MEMORY:
    case OMPT_DEPENDENCE_TYPE_INOUT_ALL_MEMORY:
      return DP_FIELD_DEPEND_ALL;
    default:
      return DP_FIELD_DEPEND_OUT;
  }
}

void on_dependences(uint64_t *task, const struct omp_dependence *dependences, int count) {
  WRITING(thread);
  /* Those of an implicit task order the iterations of a loop, and link no tasks. */
  if (!thread || !task || (!handle_in(task) && *task != STANDS_FOR_TASKWAIT)) return;
  struct dependence_writer writer = {thread, handle_in(task), 0};
  for (int i = 0; i < count; i++) {
    int type = dependences[i].type;
    if (type == OMPT_DEPENDENCE_TYPE_SOURCE || type == OMPT_DEPENDENCE_TYPE_SINK) continue;
    dependence_write(&writer, dependence_field(type), dependences[i].variable);
  }
}

void on_task_dependence(uint64_t *source, uint64_t *sink) {
  WRITING(thread);
  uint64_t before = handle_in(source), after = handle_in(sink);
  if (!thread || !handle_site(before) || !handle_site(after)) return;
  timeline_event(thread, DP_TASK_DEPENDENCE, handle_site(after), 0, thread->slot.block.end_tick);
  timeline_field(thread, DP_FIELD_ID, handle_id(after));
  timeline_field(thread, DP_FIELD_ORIGIN, handle_id(before));
}
