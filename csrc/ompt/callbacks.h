/* The callbacks that tool.c registers. A runtime's 64-bit tool word holds one of our handles, or 0. */
#pragma once
#include "ompt/abi.h"
#include "record/place.h"

/* Any callback may lack the program's address: in libomp, a thread that leaves a critical section clears the one that
 * the first thread has stored. */
HOT_INLINE bool is_lost(const void *codeptr) { return !codeptr || in_runtime(codeptr); }

/* Whether a call that begins a construct of one kind may also report the other. */
HOT_INLINE bool also_reports(unsigned called, unsigned kind) {
  return (called == DP_LOOP && (kind == DP_SECTIONS || kind == DP_DISTRIBUTE)) ||
         (called == DP_SINGLE && kind == DP_BARRIER) || (called == DP_TASK && kind == DP_TASKWAIT) ||
         (called == DP_TASKLOOP && kind == DP_TASKGROUP);
}

/* Whether the thread's last noted call is what caused a callback. The address may be lost, and under GCC's code it may
 * be left over from the region's start; the call is then known by its kind. */
HOT_INLINE bool caused_by_last_call(unsigned kind, const void *codeptr) {
  const struct entry_point *entry = last_call.origin.entry;
  if (UNLIKELY(!entry)) return false;
  if (LIKELY(last_call.origin.return_address == codeptr)) return true;
  if (entry->kind == kind) return !(entry->traits & ENTRY_IDENT) || is_lost(codeptr);
  return also_reports(entry->kind, kind) && is_lost(codeptr);
}

/* A barrier's or a task's call has no use for its stack, which marks the call as one that can cause nothing more. */
HOT_INLINE void spend_last_call(void) { last_call.stack = NULL; }

HOT_INLINE bool has_unspent_call(unsigned kind) {
  return last_call.origin.entry && last_call.origin.entry->kind == kind && last_call.stack;
}

struct place callback_place(const struct thread *thread, unsigned kind, const void *codeptr);
/* For a callback that no hook has announced. */
COLD uint32_t site_of_address(const struct thread *thread, enum dp_kind kind, const void *codeptr, const char *name);

HOT_INLINE uint32_t callback_site(const struct thread *thread, enum dp_kind kind, const void *codeptr,
                                  const char *name) {
  if (LIKELY(caused_by_last_call(kind, codeptr))) return site_of_call(thread, kind, name);
  return site_of_address(thread, kind, codeptr, name);
}

/* Records an event without a duration, with the runtime's code for it; answers whether fields may follow. The thread
 * may be NULL. */
bool callback_instant(struct thread *thread, enum dp_kind kind, const void *codeptr, int64_t code);

void on_thread_begin(int type, uint64_t *thread_data);
void on_thread_end(uint64_t *thread_data);
void on_parallel_begin(uint64_t *task, const void *frame, uint64_t *region, unsigned requested, int flags,
                       const void *codeptr);
void on_parallel_end(uint64_t *region, uint64_t *task, int flags, const void *codeptr);
void on_implicit_task(int endpoint, uint64_t *region, uint64_t *task, unsigned size, unsigned index, int flags);
void on_work(int type, int endpoint, uint64_t *region, uint64_t *task, uint64_t count, const void *codeptr);
void on_dispatch(uint64_t *region, uint64_t *task, int kind, uint64_t instance);
void on_masked(int endpoint, uint64_t *region, uint64_t *task, const void *codeptr);
void on_cancel(uint64_t *task, int flags, const void *codeptr);
void on_error(int severity, const char *message, size_t length, const void *codeptr);

/* The runtime has named the running task, or NULL. This ends a task that still seems to run on top of it. */
void return_to_task(struct thread *thread, const uint64_t *task);

void on_task_create(uint64_t *creator, const void *frame, uint64_t *task, int flags, int has_dependences,
                    const void *codeptr);
void on_task_schedule(uint64_t *prior, int status, uint64_t *next);
void on_dependences(uint64_t *task, const struct omp_dependence *dependences, int count);
void on_task_dependence(uint64_t *source, uint64_t *sink);

/* The runtime is not asked for mutex_released. */
extern bool releases_unreported;

void on_sync_region(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr);
void on_sync_region_wait(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr);
void on_reduction(int type, int endpoint, uint64_t *region, uint64_t *task, const void *codeptr);
void on_flush(uint64_t *thread_data, const void *codeptr);
void on_lock_init(int type, unsigned hint, unsigned implementation, uint64_t lock, const void *codeptr);
void on_lock_destroy(int type, uint64_t lock, const void *codeptr);
void on_mutex_acquire(int type, unsigned hint, unsigned implementation, uint64_t lock, const void *codeptr);
void on_mutex_acquired(int type, uint64_t lock, const void *codeptr);
void on_mutex_released(int type, uint64_t lock, const void *codeptr);
void on_nest_lock(int endpoint, uint64_t lock, const void *codeptr);

void on_target_emi(int type, int endpoint, int device, uint64_t *task, uint64_t *target_task, uint64_t *target,
                   const void *codeptr);
void on_target_data_op_emi(int endpoint, uint64_t *target_task, uint64_t *target, uint64_t *operation, int type,
                           void *source, int source_device, void *destination, int destination_device, size_t bytes,
                           const void *codeptr);
void on_target_submit_emi(int endpoint, uint64_t *target, uint64_t *operation, unsigned teams);
void on_target_map_emi(uint64_t *target, unsigned count, void **host, void **device, size_t *bytes, unsigned *flags,
                       const void *codeptr);
void on_target(int type, int endpoint, int device, uint64_t *task, uint64_t target_id, const void *codeptr);
void on_target_data_op(uint64_t target_id, uint64_t operation_id, int type, void *source, int source_device,
                       void *destination, int destination_device, size_t bytes, const void *codeptr);
void on_target_submit(uint64_t target_id, uint64_t operation_id, unsigned teams);
void on_target_map(uint64_t target_id, unsigned count, void **host, void **device, size_t *bytes, unsigned *flags,
                   const void *codeptr);

void on_device_initialize(int number, const char *type, void *device, omp_lookup lookup, const char *documentation);
void on_device_finalize(int number);
void on_device_load(int number, const char *file, int64_t offset, void *address_in_file, size_t bytes, void *host,
                    void *device, uint64_t module);
void on_device_unload(int number, uint64_t module);
/* Whether device_initialize announced this number; the host's own number is not to be trusted. */
bool is_known_device(int number);
