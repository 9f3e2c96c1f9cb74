#include "record/writer.h"

#include "borrow/guard.h"
#include "process/unwind.h"
#include "record/span.h"
#include "spool/messages.h"
#include "spool/spool.h"

/* The kernel puts more than this between interrupted code and its handler. */
enum { MIN_SIGNAL_FRAME = 768 };
enum { MAX_SEARCHED_FRAMES = 256 };

THREAD_LOCAL uintptr_t writer_mark;

void writer_lose_event(void) {
  GUARDED;
  if (this_thread) ADD_SHARED(spool.process->unsaved_events, 1);
  remark("signal_handler",
         "ranges and constructs in signal handlers are left out where the signal came while another event was being "
         "recorded; they count as dropped events");
}

/* Where the stack cannot be followed. */
static bool seems_inside_handler(uintptr_t stack_pointer) {
  stack_t alternate;
  if (sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags & SS_ONSTACK) return true;
  return stack_pointer + MIN_SIGNAL_FRAME < writer_mark && guard_may_be_in_handler();
}

/* Whether a signal's frame lies between here and code of ours. */
static bool is_inside_handler(uintptr_t stack_pointer) {
  struct unwinder unwinder;
  unwind_from_here(&unwinder);
  bool is_interrupted = false;
  for (int depth = 0; depth < MAX_SEARCHED_FRAMES; depth++) {
    enum unwind_result result = unwind_step(&unwinder);
    if (result == UNWIND_DONE) return false;
    if (result == UNWIND_CUT) break;
    is_interrupted |= unwinder.was_interrupted;
    if (is_interrupted && unwinder.code.owner == DP_OF_PROFILER) return true;
    is_interrupted &= unwinder.code.owner == DP_OF_SYSTEM;
  }
  return seems_inside_handler(stack_pointer);
}

/* Works the block's clock out again from its words, and answers how many spans they leave open. */
static uint32_t replay_block(struct thread *thread) {
  struct dp_block *block = &thread->slot.block;
  uint32_t depth = block->depth;
  uint64_t tick = block->start_tick, tasks = block->tasks_created;
  for (uint32_t i = 0; i < block->words; i++) {
    uint64_t word = thread->words[i];
    unsigned kind = (uint8_t)word;
    tick += kind == DP_FIELD_GAP ? word >> DP_VALUE_SHIFT : kind < DP_FIRST_FIELD ? word >> DP_DELTA_SHIFT : 0;
    depth += (kind < DP_FIRST_MUTEX_KIND) - (kind == DP_END);
    tasks += kind == DP_TASK_CREATE;
  }
  block->end_tick = tick;
  thread->slot.tasks_created = tasks;
  return depth;
}

/* An event is written before the stack changes, so the timeline is at most one step ahead. */
void writer_mend(struct thread *thread) {
  GUARDED;
  struct dp_slot *slot = &thread->slot;
  uint32_t stacked = thread_recorded_depth(thread), written = slot->saving ? replay_block(thread) : stacked;
  if (written > stacked) timeline_event(thread, DP_END, 0, DP_CUT, slot->block.end_tick);
  if (written < stacked) slot->context = thread->frames[--slot->depth].outer;
  for (uint64_t site = 0; site < slot->totals.capacity; site++) thread->totals[site].open = 0;
  for (const struct dp_frame *frame = thread->frames; frame < thread->frames + slot->depth; frame++) {
    thread->totals[frame->site].open += is_timed_once(frame->kind);
  }
  slot->request.lock = thread->last_lock = thread->next_region = 0;
  remark("interrupted",
         "a signal handler or a cancellation left the recorder in the middle of an event; each time, one count or "
         "time may be missing");
}

bool writer_take_over(uintptr_t stack_pointer) {
  GUARDED;
  if (is_inside_handler(stack_pointer)) {
    writer_lose_event();
    return false;
  }
  if (this_thread) writer_mend(this_thread);
  writer_mark = 0;
  return true;
}
