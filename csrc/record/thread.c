#include "record/thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "borrow/stack.h"
#include "record/callers.h"
#include "record/recording.h"
#include "record/span.h"
#include "record/timeline.h"
#include "spool/clock.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/spool.h"

enum { FIRST_FRAMES = 64, FIRST_SITES = 256, MAX_DESCRIBED_THREADS = 4096, GROWTH_PAUSE_NS = 100000000 };

THREAD_LOCAL struct thread *this_thread;
struct thread *thread_slots[MAX_SLOTS];
uint32_t thread_slot_count;

static struct thread *free_slots;
static pthread_key_t exit_key;
static uint64_t next_growth_ns; /* after a failure, so that not every event tries again */

/* One chunk holds all that most threads ever need. */
struct first_mapping {
  struct thread thread;
  struct dp_frame frames[FIRST_FRAMES];
  struct dp_totals totals[FIRST_SITES];
};

static struct thread *create_slot(void) {
  if (thread_slot_count == MAX_SLOTS) {
    warn("threads", "threads past the first %d that run at once are not recorded", MAX_SLOTS);
    return NULL;
  }
  uint64_t offset = 0;
  struct first_mapping *mapping = spool_map(DP_CHUNK_SLOT, sizeof *mapping, &offset);
  /* Its events are then only counted. */
  if (!mapping) mapping = (void *)round_up((uintptr_t)memory_take(sizeof *mapping + 64), 64);
  if (!mapping) return NULL;
  struct thread *thread = &mapping->thread;
  thread->frames = mapping->frames;
  thread->totals = mapping->totals;
  thread->slot.block.slot = thread_slot_count;
  thread->slot.words_offset = offset ? offset + offsetof(struct thread, words) : 0;
  thread->slot.frames = (struct dp_array){offset + offsetof(struct first_mapping, frames), FIRST_FRAMES};
  thread->slot.totals = (struct dp_array){offset + offsetof(struct first_mapping, totals), FIRST_SITES};
  PUBLISH(thread_slots[thread_slot_count], thread);
  PUBLISH(thread_slot_count, thread_slot_count + 1);
  return thread;
}

static void take_over(struct thread *thread) {
  struct dp_slot *slot = &thread->slot;
  slot->block.thread = (uint32_t)spool.process->threads++;
  slot->block.tid = gettid_now();
  slot->block.end_tick = clock_now();
  slot->context = (struct dp_context){.weight = 1, .primary = true};
  slot->request.lock = 0;
  memset(slot->holds, 0, sizeof slot->holds);
  thread->hold_count = thread->data_region_count = thread->pending_hash_count = thread->ignored_ranges = 0;
  thread->role = DP_THREAD_PROGRAM;
  thread->described = false;
  thread->exit_rounds = 0;
  timeline_open(thread);
  slot->in_use = true;
}

struct thread *thread_attach(void) {
  static THREAD_LOCAL bool has_failed;
  if (has_failed || recording_has_stopped()) return NULL;
  LOCKED;
  if (this_thread) return this_thread; /* a signal handler was quicker */
  struct thread *thread = NULL;
  if (recording_start()) {
    thread = free_slots ? free_slots : create_slot();
  }
  if (thread) {
    free_slots = thread->next_free;
    take_over(thread);
    pthread_setspecific(exit_key, thread);
  }
  has_failed = thread == NULL;
  if (thread && recording_observer) recording_observer->thread_attached();
  return this_thread = thread;
}

static void free_slot(struct thread *thread) {
  LOCKED;
  thread->slot.in_use = false;
  thread->next_free = free_slots;
  free_slots = thread;
  this_thread = NULL;
}

static void on_thread_exit(void *value) {
  struct thread *thread = value;
  if (thread != this_thread) return;
  /* Go last: the runtime reports the thread's end from a destructor of its own. */
  if (++thread->exit_rounds < 3) {
    pthread_setspecific(exit_key, thread);
    return;
  }
  GUARDED;
  if (writer_mark) writer_mend(thread);
  writer_mark = 0;
  span_end_all(thread);
  timeline_close(thread);
  side_stack_release();
  callers_forget(thread);
  free_slot(thread);
}

/* The file's copy is switched only once the new one is whole. `*items` is the thread's pointer to it. */
static bool grow(const struct thread *thread, struct dp_array *array, void **items, size_t item_size, uint64_t needed) {
  uint64_t capacity = array->capacity, offset = 0;
  while (capacity < needed) capacity *= 4;
  size_t size = capacity * item_size;
  if (size > INT32_MAX || clock_monotonic_ns() < LOAD(next_growth_ns)) return false;
  GUARDED;
  void *grown = thread->slot.words_offset ? spool_map(DP_CHUNK_ARRAY, size, &offset) : memory_take(size);
  if (!grown) {
    PUBLISH(next_growth_ns, clock_monotonic_ns() + GROWTH_PAUSE_NS);
    return false;
  }
  *items = memcpy(grown, *items, array->capacity * item_size);
  array->offset = offset;
  PUBLISH(array->capacity, capacity);
  return true;
}

bool thread_grow_frames(struct thread *thread) {
  return grow(thread, &thread->slot.frames, (void **)&thread->frames, sizeof *thread->frames, thread->slot.depth + 1);
}

bool thread_grow_totals(struct thread *thread, uint32_t site) {
  return grow(thread, &thread->slot.totals, (void **)&thread->totals, sizeof *thread->totals, site + 1);
}

uint32_t thread_recorded_depth(const struct thread *thread) {
  uint32_t depth = 0;
  for (uint32_t i = 0; i < thread->slot.depth; i++) depth += thread->frames[i].site != 0;
  return depth;
}

static void format_cpus(char *text, size_t capacity) {
  cpu_set_t cpus[4];
  size_t used = 0;
  text[0] = '\0';
  if (sched_getaffinity(0, sizeof cpus, cpus) != 0) return;
  for (size_t cpu = 0; cpu < 8 * sizeof cpus && used < capacity; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof cpus, cpus)) continue;
    size_t first = cpu;
    while (CPU_ISSET_S(cpu + 1, sizeof cpus, cpus)) cpu++;
    used += (size_t)snprintf(text + used, capacity - used, "%s%zu", used ? "," : "", first);
    if (cpu > first && used < capacity) used += (size_t)snprintf(text + used, capacity - used, "-%zu", cpu);
  }
}

void thread_describe(struct thread *thread, enum dp_thread_role role) {
  GUARDED;
  const struct dp_block *block = &thread->slot.block;
  thread->described = true;
  thread->role = role;
  if (role == DP_THREAD_HELPER) ADD_SHARED(spool.process->helper_threads, 1);
  if (block->thread >= MAX_DESCRIBED_THREADS) return;
  char cpus[512];
  format_cpus(cpus, sizeof cpus);
  note_write(DP_NOTE_THREAD, (int64_t[]){block->thread, block->tid, role}, 3, (const char *[]){cpus}, 1);
}

/* Early, because glibc allocates for the values of all but the first 32 keys. */
void threads_expect(void) { pthread_key_create(&exit_key, on_thread_exit); }

void threads_start(void) {
  /* For a program that runs no team, and so describes no thread. */
  char cpus[512];
  format_cpus(cpus, sizeof cpus);
  note_write(DP_NOTE_FACT, NULL, 0, (const char *[]){"cpus", cpus}, 2);
}

void threads_count_unsaved(void) {
  for (uint32_t i = 0; i < thread_slot_count; i++) {
    const struct dp_slot *slot = &thread_slots[i]->slot;
    if (!slot->words_offset) spool.process->unsaved_events += slot->events;
  }
}

void threads_forget_in_child(void) {
  memset((void *)thread_slots, 0, thread_slot_count * sizeof thread_slots[0]);
  thread_slot_count = 0;
  free_slots = NULL;
  next_growth_ns = 0;
  this_thread = NULL;
}
