#include "record/team.h"

#include <string.h>
#include "record/enclosures.h"
#include "record/sites.h"

/* In a region's handle: the team is not a plain outermost one, so members must read its record. */
#define REGION_HAS_CONTEXT HANDLE_FLAG

/* Neighbours lie apart, since workers read one region's record while the next one's is written. Region 0 comes first.
 */
static size_t ring_index(uint64_t id) { return id * 37 % DP_REGION_RING; }

/* NULL in a forked child, for a region of its parent. */
static struct dp_region *region_record(uint64_t handle) {
  struct thread *owner = LOAD(thread_slots[handle_slot(handle)]);
  return owner ? &owner->slot.regions[ring_index(handle)] : NULL;
}

/* Once a lap, finds the records that are still needed: by a region that runs, or by a worker that has slept since. */
COLD static void pin_needed_regions(struct thread *thread) {
  memset(thread->region_pinned, 0, sizeof thread->region_pinned);
  for (uint32_t i = 0; i < thread->slot.depth; i++) {
    if (is_region(thread->frames[i].kind)) thread->region_pinned[ring_index(thread->frames[i].id)] = true;
  }
  for (uint32_t i = 0, count = LOAD(thread_slot_count); i < count; i++) {
    uint64_t awaited = LOAD(LOAD(thread_slots[i])->awaited_region);
    if (awaited && handle_slot(awaited) == thread->slot.block.slot) thread->region_pinned[ring_index(awaited)] = true;
  }
}

static uint64_t next_sequence(struct thread *thread) {
  for (size_t tries = 0;; tries++) {
    uint64_t sequence = thread->regions_begun++;
    if (UNLIKELY(ring_index(sequence) == 0)) pin_needed_regions(thread);
    if (LIKELY(!thread->region_pinned[ring_index(sequence)]) || tries == DP_REGION_RING) return sequence;
  }
}

HOT_INLINE void write_region_id(struct thread *thread, uint64_t id) {
  if (UNLIKELY(id != thread->next_region || id == 0)) timeline_field(thread, DP_FIELD_ID, id);
  thread->next_region = id + 1;
}

static bool is_same_region(uint32_t site, uint32_t other) {
  enum dp_address_role role, other_role;
  const void *body = site_address(site, &role);
  return site_original(site) == site_original(other) ||
         (role == DP_ADDRESS_ENTRY && site_address(other, &other_role) == body);
}

/* A recursive region has other callers at each level, and its calls may have been inlined into each other. It is timed
 * once only if it keeps one site. */
COLD static uint32_t site_within_region(const struct thread *thread, uint32_t site) {
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    const struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind != DP_IMPLICIT_TASK) continue;
    if (is_same_region(site, frame->site)) return frame->site;
    for (uint32_t link = frame->flags & FRAME_WORKER ? frame->enclosure : 0; link; link = enclosure_outer(link)) {
      if (site_original(enclosure_site(link)) == site_original(site)) return enclosure_site(link);
    }
  }
  return site;
}

COLD static void describe_context(struct thread *thread, struct dp_region *record, const struct dp_frame *frame,
                                  bool internal) {
  record->outer = frame->outer;
  record->internal = internal;
  record->enclosure = enclosure_of_region(thread);
  record->repeated = enclosure_has(record->enclosure, frame->site);
}

uint64_t team_fork(struct thread *thread, unsigned kind, uint32_t site, bool internal) {
  if (internal) site = 0;
  if (UNLIKELY(thread->slot.context.in_region) && site) site = site_within_region(thread, site);
  struct dp_frame *frame =
      LIKELY(kind == DP_PARALLEL) ? span_begin(thread, DP_PARALLEL, site) : span_begin(thread, DP_TEAMS, site);
  uint64_t handle = handle_make(thread, frame->site, next_sequence(thread));
  if (LIKELY(frame->site)) write_region_id(thread, handle_id(handle));
  struct dp_region *record = &thread->slot.regions[ring_index(handle)];
  PUBLISH(record->id, handle_id(handle));
  PUBLISH(record->end_tick, 0);
  prefetch_to_write(&thread->slot.regions[ring_index(handle + 1)]);
  if (UNLIKELY(internal || thread->slot.depth > 1)) {
    describe_context(thread, record, frame, internal);
    handle |= REGION_HAS_CONTEXT;
  }
  return frame->id = handle;
}

/* A span that is not recorded leaves no event, but its start counts. */
HOT_INLINE uint64_t latest_time(struct thread *thread) {
  return larger(thread->slot.block.end_tick, span_top(thread)->start_tick);
}

struct dp_frame *team_enter(struct thread *thread, uint64_t region, uint32_t size, uint32_t index) {
  bool primary = is_region(span_top(thread)->kind);
  if (primary) {
    region = span_top(thread)->id;
  } else {
    team_leave_if_parked(thread);
    PUBLISH(thread->awaited_region, region);
  }
  struct dp_context context = {.weight = 1};
  const struct dp_region *record = region & REGION_HAS_CONTEXT ? region_record(region) : NULL;
  bool internal = record && record->internal;
  if (record) context = record->outer;
  if (UNLIKELY(!thread->described)) {
    thread_describe(thread, internal && size > 1 ? DP_THREAD_HELPER : primary ? DP_THREAD_PROGRAM : DP_THREAD_WORKER);
  }
  /* A team of one has nobody to wake, so it starts with its region. */
  uint64_t now = primary && size == 1 ? latest_time(thread) : thread_now(thread);
  struct dp_frame *frame = span_push(thread, DP_IMPLICIT_TASK, handle_site(region),
                                     (uint32_t)smaller(size, LOW_BITS(DP_DETAIL_BITS)), false, now);
  frame->id = region;
  if (record) {
    frame->flags = record->repeated ? FRAME_REPEATED : 0;
    frame->enclosure = thread_admit(thread, record->enclosure);
  }
  if (!primary) {
    frame->flags |= FRAME_WORKER;
    if (frame->site) timeline_field(thread, DP_FIELD_MEMBER, smaller(index, 2047) << DP_ID_BITS | handle_id(region));
  }
  context.primary = primary || internal;
  if (!internal) {
    context.weight = weight_divided(context.weight, size);
    context.in_region |= frame->site != 0;
  }
  thread->slot.context = context;
  thread->joined = false;
  return frame;
}

void team_arrive(struct thread *thread) {
  const struct dp_frame *member = span_find(thread, DP_IMPLICIT_TASK);
  if (!member) return;
  uint32_t site = member->site;
  uint64_t now = thread_now(thread);
  team_end_stale_work(thread, now);
  span_begin_at(thread, DP_JOIN, site, false, now);
}

/* When this worker's region ended, or 0 while it runs. */
static uint64_t region_end(struct thread *thread, uint64_t region) {
  const struct dp_region *record = region_record(region);
  if (!record) return 0;
  uint64_t end = LOAD(record->end_tick);
  uint64_t last_event = latest_time(thread);
  if (LOAD(record->id) != handle_id(region)) return last_event;
  return end ? larger(end, last_event) : 0;
}

uint64_t team_clipped_now(struct thread *thread) {
  const struct dp_frame *member = span_top(thread)->kind == DP_JOIN ? span_find(thread, DP_IMPLICIT_TASK) : NULL;
  uint64_t end = member && member->flags & FRAME_WORKER ? region_end(thread, member->id) : 0;
  return end ? end : thread_now(thread);
}

/* What follows the join within the runtime takes its time too, which saves two reads of the clock. */
void team_join_ended(struct thread *thread) {
  span_end_at(thread, DP_JOIN, DP_FINISHED, team_clipped_now(thread));
  thread->joined = true;
}

HOT_INLINE uint64_t closing_time(struct thread *thread) {
  return thread->joined ? latest_time(thread) : thread_now(thread);
}

void team_leave(struct thread *thread) {
  const struct dp_frame *member = span_find(thread, DP_IMPLICIT_TASK);
  if (!member) return;
  bool worker = member->flags & FRAME_WORKER;
  uint64_t end = worker && !thread->joined ? region_end(thread, member->id) : 0;
  span_end_at(thread, DP_IMPLICIT_TASK, DP_FINISHED, end ? end : closing_time(thread));
  thread->joined = !worker;
}

bool team_is_parked(struct thread *thread) {
  return span_top(thread)->kind == DP_JOIN && thread->slot.depth == 2 && thread->frames[0].flags & FRAME_WORKER;
}

void team_prefetch_if_parked(struct thread *thread) {
  if (team_is_parked(thread)) __builtin_prefetch(region_record(thread->frames[0].id));
}

void team_leave_if_parked(struct thread *thread) {
  if (span_top(thread)->kind != DP_JOIN) return;
  team_join_ended(thread);
  team_leave(thread);
}

void team_finish(struct thread *thread) {
  uint32_t depth = thread->slot.depth;
  while (depth > 0 && !is_region(thread->frames[depth - 1].kind)) depth--;
  if (depth == 0) return;
  const struct dp_frame *frame = &thread->frames[depth - 1];
  uint64_t now = closing_time(thread);
  PUBLISH(thread->slot.regions[ring_index(frame->id)].end_tick, now);
  if (LIKELY(frame->kind == DP_PARALLEL)) {
    span_end_at(thread, DP_PARALLEL, DP_FINISHED, now);
  } else {
    span_end_frame(thread, frame, DP_FINISHED, now);
  }
  thread->joined = false;
}
