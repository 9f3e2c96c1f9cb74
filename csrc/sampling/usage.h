/* Splits a thread's time into user code, the kernel, sleep and waiting for a core, by the kernel's own accounts. */
#pragma once
#include "base/base.h"

struct usage_reading {
  uint64_t tick;
  uint64_t wall_ns;
  uint64_t cpu_ns;
  uint64_t page_faults;
  uint64_t sleeps;
  uint64_t preemptions;
  uint64_t waited_ticks; /* in a runtime */
};

struct cpu_time {
  uint64_t user_ns;
  uint64_t kernel_ns;
};

/* What no sample has yet. */
struct owed_usage {
  uint64_t asleep_ns;
  uint64_t preempted_ns;
  uint64_t page_faults;
};

struct usage {
  struct usage_reading last;
  struct owed_usage owed;
  uint64_t taken_cpu_ns;
  uint64_t sampled_cpu_ns; /* how far on the CPU clock perf's periods and the kernel's time reach together */
  uint64_t overdrawn_ns;   /* how far that was ahead of the clock, which the next periods make up for */
  struct cpu_time ticked;  /* as the kernel's tick has sampled it, when it was last taken */
  uint64_t preempted_ns;   /* since the thread began */
  uint64_t preempted_read_ns;
  bool is_preempted_stale;
  uint64_t blocking_ticks; /* in calls that may block, since the last look at one */
  uint64_t blocking_limit;
  uint64_t blocked_ns; /* their sleep, which no sample has yet */
  double ns_per_tick;
};

/* All for the calling thread. */
void usage_start(struct usage *usage);
/* Adds what has happened since the last call to `owed` and `blocked_ns`. */
void usage_update(struct usage *usage, int32_t tid);
/* The CPU time from the last call until the last update, split as the ticks in between were. */
struct cpu_time usage_take_cpu(struct usage *usage);
/* In its place where perf events sample user code: an event's period, and the kernel's time that no period holds. */
struct cpu_time usage_take_period(struct usage *usage, uint64_t period_ns);
struct cpu_time usage_take_kernel(struct usage *usage, uint64_t period_ns);

/* Answers whether it is time to look at one. */
static inline bool usage_add_blocking(struct usage *usage, uint64_t ticks) {
  return (usage->blocking_ticks += ticks) >= usage->blocking_limit;
}

static inline void usage_end_blocking(struct usage *usage, uint64_t next_after_ns) {
  usage->blocking_ticks = 0;
  usage->blocking_limit = usage->ns_per_tick > 0 ? (uint64_t)((double)next_after_ns / usage->ns_per_tick) : 0;
}

/* For the whole process: from here on, and at its end. */
void usage_mark_process(void);
void usage_note_process(void);
