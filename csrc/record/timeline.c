#include "record/timeline.h"

#include "borrow/guard.h"
#include "record/recording.h"
#include "spool/blocks.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"
#include "spool/spool.h"

enum {
  EVENT_WORDS = MAX_FIELDS + 2, /* the most that one event takes, with its gap */
  BLOCK_OVERHEAD = 128,
  FIRST_CREDIT = 2048,
  DATABASE_PAGE = 16 << 10, /* the largest that a trace may have */
  SPARE_EXTENTS = 32,
  LEAST_TIMED_WORDS = 8 * BLOCK_WORDS, /* among fewer, one stall would decide the mean */
};

/* Threads take credit before they write, so the trace stays within the budget however many there are. */
static uint64_t budget_left;
/* Of the blocks that were saved while the program ran. Disks differ too much for readers to guess this. */
static uint64_t saving_ns, saved_words;

/* In the database a block may leave part of a page unused. */
static uint64_t cost_of(uint64_t words) {
  uint64_t bytes = words * sizeof(uint64_t);
  return BLOCK_OVERHEAD + bytes + smaller(bytes, DATABASE_PAGE) / 2;
}

static uint64_t words_for(uint64_t credit) {
  uint64_t bytes = credit - smaller(credit, BLOCK_OVERHEAD);
  return smaller(BLOCK_WORDS, (bytes - smaller((bytes + 2) / 3, DATABASE_PAGE / 2)) / sizeof(uint64_t));
}

/* Towards the budget's end credit comes a block at a time, so that little of it is left unused in other threads. */
static uint64_t largest_credit(uint64_t left) {
  bool is_ample = left / EXTENT_SIZE > SPARE_EXTENTS + (uint64_t)LOAD(thread_slot_count);
  return cost_of(BLOCK_WORDS) * (is_ample ? EXTENT_SIZE / (BLOCK_WORDS * sizeof(uint64_t)) : 1);
}

static void take_credit(struct thread *thread) {
  if (LOAD(spool.process->timeline_end_tick)) return;
  uint64_t left = LOAD(budget_left), taken;
  do taken = smaller(left, thread->next_credit);
  while (!__atomic_compare_exchange_n(&budget_left, &left, left - taken, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
  thread->credit += taken;
  thread->next_credit = smaller(2 * thread->next_credit, largest_credit(left - taken));
}

static void stop(struct thread *thread, uint64_t tick) {
  uint64_t *end = &spool.process->timeline_end_tick, known = LOAD(*end);
  thread->slot.saving = false;
  thread->limit = BLOCK_WORDS - EVENT_WORDS;
  if (recording_has_stopped()) return;
  while ((known == 0 || tick < known) &&
         !__atomic_compare_exchange_n(end, &known, tick, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
  }
}

/* Emptied first: until then a reader finds the same sequence number in the file, and takes that copy alone. */
static void begin_block(struct thread *thread, uint32_t sequence) {
  struct dp_block *block = &thread->slot.block;
  PUBLISH(block->words, 0);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  block->sequence = sequence;
  block->start_tick = block->end_tick;
  block->tasks_created = thread->slot.tasks_created;
  block->depth = thread->slot.saving ? thread_recorded_depth(thread) : 0;
  thread->last_lock = thread->next_region = 0;
}

static void save_block(struct thread *thread) {
  struct dp_block *block = &thread->slot.block;
  if (thread->slot.saving && block->words > 0) {
    if (!block_save(block, (const uint64_t *)thread->words, &thread->extent, thread->credit))
      stop(thread, block->start_tick);
    thread->credit -= smaller(thread->credit, cost_of(block->words));
  }
  begin_block(thread, block->sequence + 1);
}

static void save_full_block(struct thread *thread) {
  uint64_t words = thread->slot.saving ? thread->slot.block.words : 0, start_ns = clock_monotonic_ns();
  save_block(thread);
  if (!words) return;
  ADD_SHARED(saving_ns, clock_monotonic_ns() - start_ns);
  ADD_SHARED(saved_words, words);
}

static bool has_room(struct thread *thread) {
  uint64_t words = words_for(thread->credit);
  if (words <= thread->slot.block.words + EVENT_WORDS) return false;
  thread->limit = (uint32_t)words - EVENT_WORDS;
  return true;
}

static void refill(struct thread *thread, uint64_t now) {
  GUARDED;
  struct dp_block *block = &thread->slot.block;
  spool_calibrate();
  if (has_failed()) notes_store_delayed();
  if (block->words + EVENT_WORDS >= BLOCK_WORDS) save_full_block(thread);
  if (!thread->slot.saving || has_room(thread)) return;
  take_credit(thread);
  if (has_room(thread)) return;
  save_block(thread);
  stop(thread, now);
}

void timeline_put_rare_event(struct thread *thread, uint64_t word, uint64_t now) {
  if (thread->slot.block.words >= thread->limit) refill(thread, now);
  uint64_t gap = (now - thread->slot.block.end_tick) & ~(uint64_t)LONGEST_DELTA;
  timeline_put_event(thread, word, now);
  if (!gap) return;
  timeline_field(thread, DP_FIELD_GAP, gap);
  /* After a long silence the clock's rate is measured anew, for a run that may be killed before its next block. */
  spool_calibrate();
}

void timeline_start(void) {
  saving_ns = saved_words = 0;
  budget_left = settings.max_size - settings_sample_budget();
  if (budget_left == 0) spool.process->timeline_end_tick = spool.process->start.tick;
}

void timeline_note_cost(void) {
  uint64_t words = LOAD(saved_words);
  if (words < LEAST_TIMED_WORDS) return;
  note_fact("word_saving_ps", "%llu", (unsigned long long)(1000 * LOAD(saving_ns) / words));
}

void timeline_open(struct thread *thread) {
  thread->credit = 0;
  thread->limit = 0;
  thread->next_credit = FIRST_CREDIT;
  thread->slot.saving = true;
  begin_block(thread, 0);
  if (!thread->slot.words_offset) stop(thread, thread->slot.block.end_tick);
}

void timeline_close(struct thread *thread) {
  save_block(thread);
  ADD_SHARED(budget_left, thread->credit);
}
