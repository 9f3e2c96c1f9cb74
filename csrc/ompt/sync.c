/* Barriers, task waits and mutexes. */
#include <string.h>

#include "borrow/guard.h"
#include "ompt/callbacks.h"
#include "record/mutex.h"
#include "record/team.h"
#include "spool/messages.h"
#include "spool/settings.h"

/* Before OpenMP 5.1 all implicit barriers had one type. A join has no address on workers, and the region's own on
 * the primary thread. */
static bool is_old_style_join(struct thread *thread, const void *codeptr) {
  const struct dp_frame *member = span_find(thread, DP_IMPLICIT_TASK);
  if (!member) return false;
  if (member->flags & FRAME_WORKER) return codeptr == NULL;
  if (codeptr) return member[-1].adapter_data == (uintptr_t)codeptr;
  /* A reduction's call may have passed with no barrier. */
  return !has_unspent_call(DP_BARRIER) || strstr(last_call.origin.entry->name, "reduce");
}

/* A cancelled barrier is several to libomp. */
static bool is_repeated_barrier(const void *codeptr) {
  if (!caused_by_last_call(DP_BARRIER, codeptr)) return false;
  bool repeated = !last_call.stack;
  spend_last_call();
  return repeated;
}

static void begin_barrier(struct thread *thread, int type, const void *codeptr) {
  /* GCC's calls carry no flags, so libomp takes all its barriers for its own. */
  bool runtimes_own = is_repeated_barrier(codeptr) || type == OMPT_SYNC_REGION_REDUCTION ||
                      (type == OMPT_SYNC_REGION_BARRIER_IMPLEMENTATION && last_call_has(ENTRY_IDENT));
  team_begin(thread, DP_BARRIER, callback_site(thread, DP_BARRIER, codeptr, runtimes_own ? "runtime" : NULL));
}

static bool is_barrier(int type) {
  return type >= OMPT_SYNC_REGION_BARRIER && type <= OMPT_SYNC_REGION_BARRIER_TEAMS &&
         type != OMPT_SYNC_REGION_TASKWAIT && type != OMPT_SYNC_REGION_TASKGROUP;
}

HOT_PATH static void begin_barrier_or_join(int type, const void *codeptr) {
  WRITING(thread);
  if (!thread) return;
  if (type == OMPT_SYNC_REGION_BARRIER_IMPLICIT_PARALLEL || type == OMPT_SYNC_REGION_BARRIER_TEAMS ||
      (type == OMPT_SYNC_REGION_BARRIER_IMPLICIT && is_old_style_join(thread, codeptr))) {
    team_arrive(thread);
  } else {
    begin_barrier(thread, type, codeptr);
  }
}

/* An untied task that ended unreported may lie on top of it. Answers its kind, or 0 if none is open. */
COLD static unsigned uncover_barrier(struct thread *thread) {
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    unsigned kind = thread->frames[depth].kind;
    if (kind == DP_IMPLICIT_TASK) break;
    if (kind != DP_BARRIER && kind != DP_JOIN) continue;
    span_end_frame(thread, &thread->frames[depth + 1], DP_CUT, thread->slot.block.end_tick);
    return kind;
  }
  return 0;
}

HOT_PATH static void end_barrier_or_join(void) {
  WRITING_END(thread);
  if (!thread) return;
  unsigned open = span_top(thread)->kind;
  if (UNLIKELY(open != DP_BARRIER && open != DP_JOIN)) open = uncover_barrier(thread);
  if (LIKELY(open == DP_BARRIER)) {
    span_end(thread, DP_BARRIER);
  } else if (open == DP_JOIN) {
    team_prefetch_if_parked(thread);
    if (!team_is_parked(thread)) team_join_ended(thread);
  }
}

HOT_PATH static void note_other_sync(int type, int endpoint, const uint64_t *task, const void *codeptr) {
  WRITING(thread);
  if (!thread) return;
  return_to_task(thread, task);
  enum dp_kind kind = type == OMPT_SYNC_REGION_TASKWAIT    ? DP_TASKWAIT
                      : type == OMPT_SYNC_REGION_TASKGROUP ? DP_TASKGROUP
                                                           : DP_OTHER_SYNC;
  if (endpoint & OMPT_SCOPE_BEGIN) {
    span_begin(thread, kind,
               callback_site(thread, kind, codeptr, kind == DP_OTHER_SYNC ? unknown_type_name(type) : NULL));
  }
  if (endpoint & OMPT_SCOPE_END) span_end(thread, kind);
}

void on_sync_region(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr) {
  (void)region;
  if (!is_barrier(type)) {
    note_other_sync(type, endpoint, task, codeptr);
    return;
  }
  if (endpoint & OMPT_SCOPE_BEGIN) begin_barrier_or_join(type, codeptr);
  if (endpoint & OMPT_SCOPE_END) end_barrier_or_join();
}

COLD static void wait_in_taskgroup(int endpoint, const uint64_t *task, const void *codeptr) {
  WRITING(thread);
  if (!thread) return;
  return_to_task(thread, task);
  if (endpoint & OMPT_SCOPE_BEGIN) {
    /* An untied task may have begun the group on another thread. */
    const struct dp_frame *group = span_find(thread, DP_TASKGROUP);
    uint32_t site = group ? group->site : callback_site(thread, DP_TASKGROUP, codeptr, NULL);
    if (!group) span_begin_at(thread, DP_TASKGROUP, site, false, thread_now(thread));
    span_begin_at(thread, DP_TASKGROUP_WAIT, site, false, thread_now(thread));
  }
  if (endpoint & OMPT_SCOPE_END) span_end(thread, DP_TASKGROUP_WAIT);
}

COLD static void note_wait(int endpoint) {
  WRITING(thread);
  callback_instant(thread, DP_SYNC_WAIT, NULL, endpoint);
}

void on_sync_region_wait(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr) {
  (void)region;
  if (UNLIKELY(type == OMPT_SYNC_REGION_TASKGROUP)) {
    wait_in_taskgroup(endpoint, task, codeptr);
  } else if (UNLIKELY(settings.full_detail)) {
    note_wait(endpoint);
  }
}

void on_reduction(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr) {
  (void)type, (void)region, (void)task;
  WRITING(thread);
  if (!thread) return;
  if (endpoint & OMPT_SCOPE_BEGIN) {
    span_begin(thread, DP_REDUCTION,
               place_site(callback_place(thread, DP_BARRIER, codeptr), DP_REDUCTION, DP_OPENMP, NULL));
  }
  if (endpoint & OMPT_SCOPE_END) span_end(thread, DP_REDUCTION);
}

void on_flush(uint64_t *thread_data, const void *codeptr) {
  (void)thread_data;
  WRITING(thread);
  callback_instant(thread, DP_FLUSH, codeptr, 0);
}

COLD static void note_lock(enum dp_kind kind, int code, uint64_t lock, const void *codeptr) {
  WRITING(thread);
  if (callback_instant(thread, kind, codeptr, code)) timeline_field(thread, DP_FIELD_LOCK, thread->last_lock = lock);
}

void on_lock_init(int type, unsigned hint, unsigned implementation, uint64_t lock, const void *codeptr) {
  (void)hint, (void)implementation;
  note_lock(DP_LOCK_INIT, type, lock, codeptr);
}

void on_lock_destroy(int type, uint64_t lock, const void *codeptr) { note_lock(DP_LOCK_DESTROY, type, lock, codeptr); }
void on_nest_lock(int endpoint, uint64_t lock, const void *codeptr) {
  note_lock(DP_NEST_LOCK, endpoint, lock, codeptr);
}

static bool is_test(int type) { return type == OMPT_MUTEX_TEST_LOCK || type == OMPT_MUTEX_TEST_NEST_LOCK; }

static void request(struct thread *thread, int type, uint64_t lock, const void *codeptr) {
  static const uint8_t kinds[] = {
      [0] = DP_OTHER_MUTEX,
      [OMPT_MUTEX_LOCK] = DP_LOCK,
      [OMPT_MUTEX_TEST_LOCK] = DP_LOCK,
      [OMPT_MUTEX_NEST_LOCK] = DP_LOCK,
      [OMPT_MUTEX_TEST_NEST_LOCK] = DP_LOCK,
      [OMPT_MUTEX_CRITICAL] = DP_CRITICAL,
      [OMPT_MUTEX_ATOMIC] = DP_ATOMIC,
      [OMPT_MUTEX_ORDERED] = DP_ORDERED,
  };
  enum dp_kind kind = kinds[(unsigned)type < COUNT_OF(kinds) ? type : 0];
  const char *name = UNLIKELY(kind == DP_OTHER_MUTEX) ? unknown_type_name(type) : NULL;
  mutex_request(thread, kind, callback_site(thread, kind, codeptr, name), lock);
}

COLD static void request_after_test(struct thread *thread, int type, uint64_t lock, const void *codeptr) {
  request(thread, type, lock, codeptr);
}

/* 0 would mean "no lock" to the recorder. */
static uint64_t lock_id(uint64_t wait_id) { return wait_id ? wait_id : 1; }

HOT_PATH void on_mutex_acquire(int type, unsigned hint, unsigned implementation, uint64_t lock, const void *codeptr) {
  (void)hint, (void)implementation;
  /* A test never waits and may fail, so it is recorded when it succeeds. */
  if (LIKELY(!is_test(type))) {
    WRITING(thread);
    if (thread) request(thread, type, lock_id(lock), codeptr);
  } else if (settings.full_detail) {
    note_lock(DP_LOCK_TEST, type, lock, codeptr);
  }
}

bool releases_unreported;

COLD static void release_at_once(struct thread *thread, uint64_t lock) {
  static bool said;
  mutex_released(thread, lock);
  if (LOAD(said)) return;
  PUBLISH(said, true);
  GUARDED;
  remark("hold_times",
         "the time of a critical or a lock is only its wait, and who holds it is unknown: LLVM's runtime cannot safely "
         "report releases unless the main thread makes the first OpenMP call and stays");
}

HOT_PATH void on_mutex_acquired(int type, uint64_t lock, const void *codeptr) {
  WRITING(thread);
  if (!thread) return;
  if (UNLIKELY(is_test(type))) request_after_test(thread, type, lock_id(lock), codeptr);
  mutex_acquired(thread, lock_id(lock));
  if (UNLIKELY(LOAD(releases_unreported))) release_at_once(thread, lock_id(lock));
}

HOT_PATH void on_mutex_released(int type, uint64_t lock, const void *codeptr) {
  (void)type, (void)codeptr;
  WRITING_END(thread);
  if (thread) mutex_released(thread, lock_id(lock));
}
