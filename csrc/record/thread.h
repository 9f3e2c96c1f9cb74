/* A thread's slot in the spool, and the hot path that writes its timeline: no lock, call or shared counter. */
#pragma once
#include "base/base.h"
#include "record/call.h"
#include "spool/blocks.h"
#include "spool/clock.h"

enum {
  MAX_SLOTS = 1 << (DP_ID_BITS - DP_SEQUENCE_BITS),
  BLOCK_WORDS = 16 << 10,
  MAX_FIELDS = 24, /* of one event */
  MAX_DATA_REGIONS = 32,
  LONGEST_DELTA = (1 << (64 - DP_DELTA_SHIFT)) - 1,
};

struct thread {
  struct dp_slot slot;
  /* The rest means nothing outside this process. */
  struct dp_frame *frames;
  struct dp_totals *totals;
  uint32_t limit; /* the block's words, past which the next event must first make room */
  uint32_t hold_count;
  uint64_t last_lock;
  uint64_t next_region; /* the id that a region needs no field for; 0 at the start of a block */
  uint64_t regions_begun;
  uint64_t operations_begun;
  uint64_t operation;   /* the device operation that this thread is issuing */
  uint64_t credit;      /* bytes of the budget that are this thread's to use */
  uint64_t next_credit; /* how much to ask for next */
  struct block_extent extent;
  uint8_t role;          /* enum dp_thread_role */
  bool described;        /* its CPU binding has been noted */
  bool joined;           /* its region's join has just ended */
  bool launch_ends_late; /* a hook ends the kernel's span, because the runtime's end only means "enqueued" */
  uint8_t exit_rounds;
  uint32_t data_region_count;
  uint32_t pending_hash_count;
  uint32_t ignored_ranges; /* open ones that were nested too deep */
  struct thread *next_free;
  struct known_path **known_paths; /* by site, the latest first */
  uint32_t known_path_count;
  /* Read by other threads, so it has a cache line of its own. */
  _Alignas(64) uint64_t awaited_region;
  _Alignas(64) bool region_pinned[DP_REGION_RING];
  struct call_origin data_regions[MAX_DATA_REGIONS];
  volatile uint64_t words[BLOCK_WORDS];
};

extern THREAD_LOCAL struct thread *this_thread;
extern struct thread *thread_slots[MAX_SLOTS];
extern uint32_t thread_slot_count;

COLD struct thread *thread_attach(void);
/* For one that needs a new block or more credit, or that follows a long silence. Leaves room for its fields. */
COLD void timeline_put_rare_event(struct thread *thread, uint64_t word, uint64_t now);
COLD bool thread_grow_frames(struct thread *thread);
COLD bool thread_grow_totals(struct thread *thread, uint32_t site);
COLD void thread_describe(struct thread *thread, enum dp_thread_role role);
uint32_t thread_recorded_depth(const struct thread *thread);
void threads_expect(void);
void threads_start(void);
void threads_count_unsaved(void);
void threads_forget_in_child(void);

/* Begins the calling thread's record, and the recording with it, for news that needs no event. */
static inline bool thread_ensure(void) { return this_thread || thread_attach(); }

/* Never before the thread's last event, even if it moved to a core whose counter lags. */
HOT_INLINE uint64_t thread_now(const struct thread *thread) { return larger(clock_now(), thread->slot.block.end_tick); }

/* A word is published after it is written, so a kill never leaves a false one. A fence would cost reloads. */
HOT_INLINE void timeline_put(struct thread *thread, uint64_t word) {
  uint32_t used = thread->slot.block.words;
  thread->words[used] = word;
  *(volatile uint32_t *)&thread->slot.block.words = used + 1;
}

HOT_INLINE void timeline_field(struct thread *thread, enum dp_field field, uint64_t value) {
  timeline_put(thread, value << DP_VALUE_SHIFT | field);
}

/* `word` is an event without its time. */
HOT_INLINE void timeline_put_event(struct thread *thread, uint64_t word, uint64_t now) {
  uint64_t delta = now - thread->slot.block.end_tick;
  thread->slot.block.end_tick = now;
  timeline_put(thread, word | delta << DP_DELTA_SHIFT);
  thread->slot.events++;
}

HOT_INLINE void timeline_event(struct thread *thread, unsigned kind, uint32_t site, uint32_t detail, uint64_t now) {
  const struct dp_block *block = &thread->slot.block;
  uint64_t word = kind + ((uint64_t)site << DP_SITE_SHIFT) + ((uint64_t)detail << DP_DETAIL_SHIFT);
  if (LIKELY(block->words < thread->limit && now - block->end_tick <= LONGEST_DELTA)) {
    timeline_put_event(thread, word, now);
  } else {
    timeline_put_rare_event(thread, word, now);
  }
}

/* A handle fits a runtime's 64-bit tool word:  valid:1 | flag:1 | site:18 | id:44. */
#define HANDLE_VALID (UINT64_C(1) << 63)
#define HANDLE_FLAG (UINT64_C(1) << 62)

HOT_INLINE uint64_t handle_make(const struct thread *thread, uint32_t site, uint64_t sequence) {
  return HANDLE_VALID | (uint64_t)site << DP_ID_BITS | (uint64_t)thread->slot.block.slot << DP_SEQUENCE_BITS |
         (sequence & LOW_BITS(DP_SEQUENCE_BITS));
}
HOT_INLINE uint64_t handle_id(uint64_t handle) { return handle & LOW_BITS(DP_ID_BITS); }
HOT_INLINE uint32_t handle_slot(uint64_t handle) { return (uint32_t)(handle_id(handle) >> DP_SEQUENCE_BITS); }
HOT_INLINE uint32_t handle_site(uint64_t handle) { return handle >> DP_ID_BITS & LOW_BITS(DP_SITE_BITS); }

/* The site if this thread has totals for it, else 0. */
HOT_INLINE uint32_t thread_admit(struct thread *thread, uint32_t site) {
  return LIKELY(site < thread->slot.totals.capacity) || thread_grow_totals(thread, site) ? site : 0;
}
