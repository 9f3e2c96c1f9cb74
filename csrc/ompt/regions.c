/* Threads, regions and worksharing. */
#include <string.h>

#include "ompt/callbacks.h"
#include "record/loops.h"
#include "record/recording.h"
#include "record/team.h"

void on_thread_begin(int type, uint64_t *thread_data) {
  (void)thread_data;
  /* libomp starts anew in every forked child, even one that only goes on to exec. */
  if (!this_thread && type == OMPT_THREAD_INITIAL && recording_is_forked()) return;
  WRITING(thread);
  if (callback_instant(thread, DP_THREAD_BEGIN, NULL, type) && type == OMPT_THREAD_OTHER && !thread->described)
    thread_describe(thread, DP_THREAD_HELPER);
}

/* libomp runs each team of a league, and its hidden helper threads, in a region that the program never wrote. */
static bool is_runtimes_own(struct thread *thread, unsigned kind, const void *codeptr) {
  if (LIKELY(caused_by_last_call(kind, codeptr)) || !is_lost(codeptr)) return false;
  const struct dp_frame *top = span_top(thread);
  if (kind == DP_PARALLEL && top->kind == DP_IMPLICIT_TASK && top->flags & FRAME_LEAGUE) return true;
  return thread->slot.depth == 0 && !last_call.origin.entry && (codeptr || thread->slot.block.thread > 0);
}

HOT_PATH void on_parallel_begin(uint64_t *task, const void *frame, uint64_t *region, unsigned requested, int flags,
                                const void *codeptr) {
  (void)task, (void)frame, (void)requested;
  WRITING(thread);
  if (!thread) return;
  unsigned kind = UNLIKELY(flags & OMPT_PARALLEL_LEAGUE) ? DP_TEAMS : DP_PARALLEL;
  bool internal = is_runtimes_own(thread, kind, codeptr);
  uint32_t site = internal ? 0 : callback_site(thread, kind, codeptr, NULL);
  /* The members learn from this site's existence that their work is sections. */
  if (UNLIKELY(last_call_has(ENTRY_BODY_FIRST)) && strstr(last_call.origin.entry->name, "sections")) {
    site_under(site, DP_SECTIONS, NULL);
  }
  *region = team_fork(thread, kind, site, internal);
  span_top(thread)->adapter_data = (uintptr_t)codeptr;
}

HOT_PATH void on_parallel_end(uint64_t *region, uint64_t *task, int flags, const void *codeptr) {
  (void)region, (void)task, (void)flags, (void)codeptr;
  WRITING_END(thread);
  if (thread) team_finish(thread);
}

HOT_PATH static void begin_implicit_task(uint64_t region, unsigned size, unsigned index, int flags) {
  /* The program's own initial task is in no region; those of a league's teams are. */
  if (UNLIKELY(!this_thread) && !(region & HANDLE_VALID)) return;
  WRITING(thread);
  if (!thread || (!(region & HANDLE_VALID) && !is_region(span_top(thread)->kind))) return;
  struct dp_frame *member = team_enter(thread, region, size, index);
  if (flags & OMPT_TASK_INITIAL) member->flags |= FRAME_LEAGUE;
  /* A worker's last call belongs to an earlier region. */
  if (member->flags & FRAME_WORKER) last_call.origin.entry = NULL;
}

HOT_PATH static void end_implicit_task(void) {
  WRITING_END(thread);
  if (thread && !team_is_parked(thread)) team_leave(thread);
}

void on_implicit_task(int endpoint, uint64_t *region, uint64_t *task, unsigned size, unsigned index, int flags) {
  (void)task;
  if (endpoint & OMPT_SCOPE_BEGIN) begin_implicit_task(region ? *region : 0, size, index, flags);
  if (endpoint & OMPT_SCOPE_END) end_implicit_task();
}

static enum dp_kind work_kind(int type) {
  static const uint8_t kinds[] = {
      [OMPT_WORK_LOOP] = DP_LOOP,
      [OMPT_WORK_SECTIONS] = DP_SECTIONS,
      [OMPT_WORK_SINGLE_EXECUTOR] = DP_SINGLE,
      [OMPT_WORK_WORKSHARE] = DP_WORKSHARE,
      [OMPT_WORK_DISTRIBUTE] = DP_DISTRIBUTE,
      [OMPT_WORK_TASKLOOP] = DP_TASKLOOP,
      [OMPT_WORK_SCOPE] = DP_SCOPE,
      [OMPT_WORK_LOOP_STATIC] = DP_LOOP,
      [OMPT_WORK_LOOP_DYNAMIC] = DP_LOOP,
      [OMPT_WORK_LOOP_GUIDED] = DP_LOOP,
      [OMPT_WORK_LOOP_OTHER] = DP_LOOP,
  };
  return (unsigned)type < COUNT_OF(kinds) && kinds[type] ? kinds[type] : DP_OTHER_WORK;
}

/* libomp reports GCC's sections as loops, and gives those and the work of a combined construct no sound address. */
COLD static bool begin_gcc_work(struct thread *thread) {
  unsigned called = last_call.origin.entry ? last_call.origin.entry->kind : DP_PARALLEL;
  if (called == DP_SECTIONS) {
    team_begin(thread, DP_SECTIONS, site_of_call(thread, DP_SECTIONS, NULL));
    return true;
  }
  const struct dp_frame *member = span_top(thread);
  enum dp_address_role role;
  if (called != DP_PARALLEL || member->kind != DP_IMPLICIT_TASK) return false;
  if (!site_address(member->site, &role) || role != DP_ADDRESS_ENTRY) return false;
  uint32_t site;
  enum dp_kind kind = site_find(site_key(DP_SECTIONS, member->site, 0), &site) ? DP_SECTIONS : DP_LOOP;
  team_begin(thread, kind, site_under(member->site, kind, NULL));
  return true;
}

HOT_INLINE void begin_work(struct thread *thread, enum dp_kind kind, int type, uint64_t count, const void *codeptr) {
  if (LIKELY(last_call_has(ENTRY_IDENT)) || kind != DP_LOOP || !begin_gcc_work(thread)) {
    uint32_t site = callback_site(thread, kind, codeptr, kind == DP_OTHER_WORK ? unknown_type_name(type) : NULL);
    struct dp_frame *frame = kind == DP_TASKLOOP ? span_begin(thread, kind, site) : team_begin(thread, kind, site);
    if (kind == DP_SINGLE && !last_call_has(ENTRY_IDENT)) frame->flags |= FRAME_ENDLESS;
  }
  if (UNLIKELY(settings.loop_detail) && (kind == DP_LOOP || kind == DP_SECTIONS)) {
    loop_describe(thread, span_top(thread), count);
  }
}

/* Apart from other work, so that the compiler knows its kind. */
HOT_PATH static void begin_loop(uint64_t count, const void *codeptr) {
  WRITING(thread);
  if (thread) begin_work(thread, DP_LOOP, OMPT_WORK_LOOP, count, codeptr);
}

COLD static void begin_other_work(int type, uint64_t count, const void *codeptr) {
  WRITING(thread);
  if (thread) begin_work(thread, work_kind(type), type, count, codeptr);
}

HOT_PATH static void end_work(enum dp_kind kind) {
  WRITING_END(thread);
  if (!thread) return;
  uint64_t now = thread_now(thread);
  /* libomp may end sections or a distribute under the name of a loop, and the reverse. */
  unsigned open = span_top(thread)->kind;
  if (LIKELY(open == DP_LOOP && kind != DP_TASKLOOP)) {
    span_end_at(thread, DP_LOOP, DP_FINISHED, now);
  } else {
    bool is_misnamed = kind == DP_LOOP && (open == DP_SECTIONS || open == DP_DISTRIBUTE);
    span_end_innermost(thread, is_misnamed ? open : kind, DP_FINISHED, now);
  }
}

COLD static void skip_single(void) {
  WRITING(thread);
  if (thread && span_top(thread)->kind == DP_SINGLE) team_end_stale_work(thread, thread_now(thread));
}

void on_work(int type, int endpoint, uint64_t *region, uint64_t *task, uint64_t count, const void *codeptr) {
  (void)region, (void)task;
  if (type == OMPT_WORK_SINGLE_OTHER) {
    skip_single();
    return;
  }
  enum dp_kind kind = work_kind(type);
  if (endpoint & OMPT_SCOPE_BEGIN && kind == DP_LOOP) begin_loop(count, codeptr);
  if (endpoint & OMPT_SCOPE_BEGIN && kind != DP_LOOP) begin_other_work(type, count, codeptr);
  if (endpoint & OMPT_SCOPE_END) end_work(kind);
}

void on_dispatch(uint64_t *region, uint64_t *task, int kind, uint64_t instance) {
  (void)region, (void)task;
  if (!settings.full_detail && !loop_takes_chunk()) return;
  WRITING(thread);
  if (!callback_instant(thread, DP_DISPATCH, NULL, kind)) return;
  bool is_chunk = kind >= OMPT_DISPATCH_WS_LOOP_CHUNK && kind <= OMPT_DISPATCH_DISTRIBUTE_CHUNK && instance;
  timeline_field(thread, DP_FIELD_INSTANCE, is_chunk ? *(const uint64_t *)instance : instance);
}

void on_masked(int endpoint, uint64_t *region, uint64_t *task, const void *codeptr) {
  (void)region, (void)task;
  WRITING(thread);
  if (!thread) return;
  if (endpoint & OMPT_SCOPE_BEGIN) {
    bool runtimes_own = thread->role == DP_THREAD_HELPER && !caused_by_last_call(DP_MASKED, codeptr);
    span_begin(thread, DP_MASKED, runtimes_own ? 0 : callback_site(thread, DP_MASKED, codeptr, NULL));
  }
  if (endpoint & OMPT_SCOPE_END) span_end(thread, DP_MASKED);
}

void on_cancel(uint64_t *task, int flags, const void *codeptr) {
  (void)task;
  WRITING(thread);
  callback_instant(thread, DP_CANCEL, codeptr, flags);
  struct dp_frame *work = thread ? span_top(thread) : NULL;
  if (work && (work->kind == DP_LOOP || work->kind == DP_SECTIONS)) work->flags |= FRAME_ENDLESS;
}

void on_error(int severity, const char *message, size_t length, const void *codeptr) {
  WRITING(thread);
  if (thread && place_note_error(thread, callback_place(thread, DP_ERROR, codeptr), message, length)) {
    timeline_field(thread, DP_FIELD_CODE, (uint64_t)severity);
  }
}
