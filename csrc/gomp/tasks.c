/* libgomp's tasks. */
#include "gomp/envelope.h"

enum { HAS_DEPENDENCES = 8, NO_GROUP = 2048, HAS_REDUCTION = 4096, DETACHES = 8192 };

/* A taskloop's tasks are made inside libgomp, so each is first seen when it starts. */
static void begin_taskloop_task(struct thread *thread, uint64_t loop) {
  uint64_t task = task_create(thread, handle_site(loop), true);
  if (handle_site(task)) timeline_field(thread, DP_FIELD_ORIGIN, handle_id(loop));
  task_begin_at(thread, task, thread_now(thread));
}

struct task_start {
  body_function *body;
  void *data;
};

OWN_FRAME static struct task_start begin_task(const struct envelope *envelope) {
  struct task_start start = {envelope->body, envelope_open(envelope)};
  WRITING(thread);
  if (thread && UNLIKELY(envelope->handle & TASK_OF_TASKLOOP)) {
    begin_taskloop_task(thread, envelope->handle);
    span_top(thread)->adapter_data = DP_FINISHED;
  } else if (thread) {
    uintptr_t event = envelope->first_words[0];
    task_begin_at(thread, envelope->handle, thread_now(thread));
    span_top(thread)->adapter_data = event ? DP_DETACHED : DP_FINISHED;
    if (UNLIKELY(event) && span_top(thread)->site) timeline_field(thread, DP_FIELD_INSTANCE, event);
  }
  return start;
}

OWN_FRAME static void end_task(void) {
  WRITING_END(thread);
  if (!thread) return;
  const struct dp_frame *task =
      LIKELY(span_top(thread)->kind == DP_TASK) ? span_top(thread) : span_find(thread, DP_TASK);
  if (task) span_end_at(thread, DP_TASK, (enum dp_ending)task->adapter_data, thread_now(thread));
}

static void run_task(void *envelope) {
  struct task_start start = begin_task(envelope);
  start.body(start.data);
  end_task();
}

static enum dp_field object_field(uintptr_t kind) {
  enum { IN = 1, MUTEX = 4, SET = 5 };
  return kind == IN      ? DP_FIELD_DEPEND_IN
         : kind == MUTEX ? DP_FIELD_DEPEND_MUTEX
         : kind == SET   ? DP_FIELD_DEPEND_SET
                         : DP_FIELD_DEPEND_OUT;
}

/* The list is {all, out, addresses...} or {0, all, out, mutex, in, addresses..., depend objects...}. */
static void write_dependences(struct thread *thread, uint64_t task, void **depend) {
  const uintptr_t *counts = (const uintptr_t *)depend;
  bool old = counts[0] != 0;
  size_t all = counts[old ? 0 : 1], out_end = counts[old ? 1 : 2];
  size_t mutex_end = old ? out_end : out_end + counts[3], in_end = old ? all : mutex_end + counts[4];
  struct dependence_writer writer = {thread, task, 0};
  for (size_t i = 0; i < all; i++) {
    void *address = depend[(old ? 2 : 5) + i];
    enum dp_field field = i < out_end     ? DP_FIELD_DEPEND_OUT
                          : i < mutex_end ? DP_FIELD_DEPEND_MUTEX
                                          : DP_FIELD_DEPEND_IN;
    if (i >= in_end) {
      field = object_field(((const uintptr_t *)address)[1]);
      address = *(void **)address;
    }
    dependence_write(&writer, !address && field == DP_FIELD_DEPEND_OUT ? DP_FIELD_DEPEND_ALL : field, address);
  }
}

OWN_FRAME static void end_taskwait(void) {
  WRITING_END(thread);
  if (thread) span_end(thread, DP_TASKWAIT);
}

static void create_task(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
  CALL_TARGET(noted_binding(), create_task, a, b, c, d, e, f, g, h, i, j);
  side_stack_pop();
}

static void create_awaited_task(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
  CALL_TARGET(noted_binding(), create_awaited_task, a, b, c, d, e, f, g, h, i, j);
  side_stack_pop();
  end_taskwait();
}

/* Only to wait for dependences does libgomp run other tasks before it is done with the envelope. Otherwise that need
 * not be kept, and no frame of ours stays. */
void *gomp_before_task(struct call *call) {
  WRITING(thread);
  if (!thread) return NULL;
  unsigned flags = (unsigned)call_argument(call, 6);
  void **depend = flags & HAS_DEPENDENCES ? (void **)call_argument(call, 7) : NULL;
  /* The creator of an undeferred task first waits for its dependences. */
  bool waits = depend && !(uint8_t)call->registers[5];
  if (UNLIKELY(waits)) {
    span_begin(thread, DP_TASKWAIT, site_of_call(thread, DP_TASKWAIT, NULL));
    write_dependences(thread, 0, depend);
  }
  uint64_t task = task_create(thread, site_of_call(thread, DP_TASK, NULL), true);
  if (depend) write_dependences(thread, task, depend);
  bool has_event = flags & DETACHES && call->registers[TASK_DATA];
  size_t taken = envelope_wrap(call->registers, run_task, (struct envelope){.handle = task, .stored_words = has_event});
  if (UNLIKELY(!taken) && waits) span_end(thread, DP_TASKWAIT);
  if (LIKELY(!depend) || !taken) return NULL;
  side_stack_push(taken);
  return waits ? (void *)create_awaited_task : (void *)create_task;
}

/* Answers what its tasks carry. Making them and waiting for them are one call, which all counts as the wait. */
static uint64_t begin_taskloop(struct thread *thread, bool grouped) {
  uint32_t group = grouped ? site_of_call(thread, DP_TASKGROUP, NULL) : 0;
  if (grouped) span_begin(thread, DP_TASKGROUP, group);
  struct dp_frame *frame = span_begin(thread, DP_TASKLOOP, site_of_call(thread, DP_TASKLOOP, NULL));
  frame->adapter_data = grouped;
  uint32_t site = frame->site;
  uint64_t loop = handle_make(thread, site_under(site, DP_TASK, NULL), ++thread->operations_begun);
  if (site) timeline_field(thread, DP_FIELD_ID, handle_id(loop));
  if (grouped) span_begin_at(thread, DP_TASKGROUP_WAIT, group, false, thread_now(thread));
  return loop | TASK_OF_TASKLOOP;
}

static void end_taskloop_spans(struct thread *thread) {
  const struct dp_frame *loop = span_find(thread, DP_TASKLOOP);
  bool grouped = loop && loop->adapter_data;
  if (grouped) span_end(thread, DP_TASKGROUP_WAIT);
  span_end(thread, DP_TASKLOOP);
  if (grouped) span_end(thread, DP_TASKGROUP);
}

/* The first is in taskloop.S, and ends with the second. */
void gomp_run_taskloop(void);
void gomp_end_taskloop(void);

__attribute__((used)) void gomp_end_taskloop(void) {
  side_stack_pop();
  WRITING_END(thread);
  if (thread) end_taskloop_spans(thread);
}

void *gomp_before_taskloop(struct call *call) {
  WRITING(thread);
  if (!thread) return NULL;
  unsigned flags = (unsigned)call->registers[5];
  struct envelope envelope = {.handle = begin_taskloop(thread, !(flags & NO_GROUP)), .stored_words = 2};
  if (flags & HAS_REDUCTION) envelope.first_words[2] = ((const uintptr_t *)call->registers[TASK_DATA])[2];
  size_t taken = envelope_wrap(call->registers, run_task, envelope);
  if (!taken) {
    end_taskloop_spans(thread);
    return NULL;
  }
  side_stack_push(taken);
  return (void *)gomp_run_taskloop;
}

OWN_FRAME static void begin_taskwait(const struct binding *binding, void **depend) {
  WRITING(thread);
  if (!thread) return;
  span_begin(thread, DP_TASKWAIT, site_of_call(thread, DP_TASKWAIT, NULL));
  if (binding->entry.traits & GOMP_HAS_ARGUMENT) write_dependences(thread, 0, depend);
}

void gomp_taskwait(void **depend) {
  const struct binding *binding = noted_binding();
  begin_taskwait(binding, depend);
  CALL_TARGET(binding, gomp_taskwait, depend);
  end_taskwait();
}

void *gomp_before_taskgroup(struct call *call) {
  (void)call;
  WRITING(thread);
  if (thread) span_begin(thread, DP_TASKGROUP, site_of_call(thread, DP_TASKGROUP, NULL));
  return NULL;
}

OWN_FRAME static bool begin_group_wait(void) {
  WRITING_END(thread);
  const struct dp_frame *group = thread ? span_find(thread, DP_TASKGROUP) : NULL;
  if (group) span_begin_at(thread, DP_TASKGROUP_WAIT, group->site, false, thread_now(thread));
  return group != NULL;
}

OWN_FRAME static void end_group(void) {
  WRITING_END(thread);
  if (!thread) return;
  span_end(thread, DP_TASKGROUP_WAIT);
  span_end(thread, DP_TASKGROUP);
}

void gomp_taskgroup_end(void) {
  const struct binding *binding = noted_binding();
  bool is_open = begin_group_wait();
  CALL_TARGET(binding, gomp_taskgroup_end);
  if (is_open) end_group();
}

void *gomp_before_fulfill(struct call *call) {
  WRITING(thread);
  if (thread && span_instant(thread, DP_TASK_FULFILL, 0)) timeline_field(thread, DP_FIELD_INSTANCE, call->registers[0]);
  return NULL;
}
