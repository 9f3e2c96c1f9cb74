#include "device/records.h"

#include "borrow/guard.h"
#include "device/operations.h"
#include "spool/notes.h"
#include "spool/spool.h"

enum { MIN_SAMPLE_GAP_NS = 10000000, ID_SETS = 1 << 13, IDS_IN_SET = 8 };
#define BEING_WRITTEN UINT64_MAX

static struct remembered {
  uint64_t foreign_id;
  uint64_t operation;
} remembered[ID_SETS][IDS_IN_SET];
static bool remembering;

static void set_origin_once(struct device_clock *clock, uint64_t time) {
  uint64_t unset = 0;
  __atomic_compare_exchange_n(&clock->origin, &unset, time | 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

void device_clock_sample(struct device_clock *clock, bool last) {
  GUARDED;
  uint64_t now = clock_monotonic_ns(), previous = LOAD(clock->last_sample_ns);
  if (!clock->read) return;
  if (!previous) PUBLISH(clock->first_sample_ns, now);
  uint64_t gap = larger(MIN_SAMPLE_GAP_NS, (now - LOAD(clock->first_sample_ns)) / 32);
  if (previous && !last && now - previous < gap) return;
  PUBLISH(clock->last_sample_ns, now);
  uint64_t best_width = UINT64_MAX, device_time = 0, tick = 0;
  for (int attempt = 0; attempt < 5; attempt++) {
    uint64_t before = clock_now(), time = clock->read(clock->handle), width = clock_now() - before;
    if (width >= best_width) continue;
    best_width = width;
    device_time = time;
    tick = before + width / 2;
  }
  if (!device_time) return; /* OMPT's answer for "none" */
  set_origin_once(clock, device_time);
  note_write(DP_NOTE_CLOCK, (int64_t[]){clock->id, (int64_t)(device_time - LOAD(clock->origin)), (int64_t)tick}, 3,
             NULL, 0);
}

void device_record(struct device_clock *clock, uint64_t operation, const struct device_report *report) {
  uint64_t start = report->start, end = report->end;
  if (!thread_ensure_helper()) return;
  WRITING(thread);
  if (!thread) return;
  struct dp_process *process = spool.process;
  uint32_t site = handle_site(operation);
  if (!(operation & HANDLE_VALID) || operation & HANDLE_FLAG || (site && !site_exists(site))) {
    ADD_SHARED(process->device_records_unmatched, 1);
    return;
  }
  site = thread_admit(thread, site);
  if (!site) return;
  if (end < start || start == 0) {
    ADD_SHARED(*(start && end ? &process->device_records_reversed : &process->device_records_empty), 1);
    return;
  }
  if (!clock->is_unordered && start < LOAD(clock->latest_start)) ADD_SHARED(process->device_records_unordered, 1);
  PUBLISH(clock->latest_start, start);
  set_origin_once(clock, start);
  thread->totals[site].device_time += end - start;
  thread->totals[site].device_count += !report->continues;
  thread->totals[site].bytes += report->bytes;
  /* The thread may be a worker that is parked, so its clock must not move. */
  timeline_event(thread, DP_DEVICE_RECORD, site, 0,
                 span_top(thread)->kind == DP_JOIN ? thread->slot.block.end_tick : thread_now(thread));
  timeline_field(thread, DP_FIELD_ID, handle_id(operation));
  timeline_field(thread, DP_FIELD_CLOCK, (uint64_t)clock->id);
  timeline_field(thread, DP_FIELD_DEVICE_START, start - LOAD(clock->origin));
  timeline_field(thread, DP_FIELD_DEVICE_DURATION, end - start);
  if (report->bytes) timeline_field(thread, DP_FIELD_BYTES, report->bytes);
  for (size_t i = 0; i < report->field_count; i++) {
    timeline_field(thread, report->fields[i].field, report->fields[i].value);
  }
}

static struct remembered *set_of(uint64_t foreign_id) { return remembered[hash_pair(foreign_id, 0) % ID_SETS]; }

/* Ids may be far apart, so each takes the place of the oldest in its set. Every launch comes here, so it takes no lock.
 */
void device_remember_id(uint64_t foreign_id, uint64_t operation) {
  struct remembered *set = set_of(foreign_id), *oldest;
  uint64_t replaced;
  do {
    oldest = set;
    replaced = BEING_WRITTEN;
    for (size_t i = 0; i < IDS_IN_SET && replaced != foreign_id; i++) {
      uint64_t id = LOAD(set[i].foreign_id);
      if (id < replaced || id == foreign_id) oldest = &set[i], replaced = id;
    }
  } while (!__atomic_compare_exchange_n(&oldest->foreign_id, &replaced, BEING_WRITTEN, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE));
  PUBLISH(oldest->operation, operation);
  PUBLISH(oldest->foreign_id, foreign_id);
  if (!LOAD(remembering)) PUBLISH(remembering, true);
}

uint64_t device_recall_id(uint64_t foreign_id) {
  const struct remembered *set = set_of(foreign_id);
  for (size_t i = 0; LOAD(remembering) && i < IDS_IN_SET; i++) {
    if (LOAD(set[i].foreign_id) != foreign_id) continue;
    uint64_t operation = LOAD(set[i].operation);
    return LOAD(set[i].foreign_id) == foreign_id ? operation : 0;
  }
  return 0;
}

bool device_may_have_forgotten(uint64_t foreign_id) {
  const struct remembered *set = set_of(foreign_id);
  for (size_t i = 0; i < IDS_IN_SET; i++) {
    if (LOAD(set[i].foreign_id) < foreign_id) return false;
  }
  return true;
}
