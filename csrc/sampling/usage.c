#include "sampling/usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/account.h"
#include "borrow/files.h"
#include "record/mutex.h"
#include "spool/notes.h"

enum { LEAST_SLEEP_NS = 500000, PREEMPTION_READ_INTERVAL_NS = 250000000 };
/* The calling thread's CPU clocks, as the kernel numbers them. */
enum { TICKED_CLOCK = ~0U << 3 | 4, TICKED_USER_CLOCK = TICKED_CLOCK | 1 };

static uint64_t less(uint64_t amount, uint64_t part) { return amount - smaller(amount, part); }

static struct usage_reading read_usage(void) {
  struct rusage counts = {0};
  getrusage(RUSAGE_THREAD, &counts);
  return (struct usage_reading){.tick = clock_now(),
                                .wall_ns = clock_monotonic_ns(),
                                .cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
                                .page_faults = (uint64_t)(counts.ru_minflt + counts.ru_majflt),
                                .sleeps = (uint64_t)counts.ru_nvcsw,
                                .preemptions = (uint64_t)counts.ru_nivcsw,
                                .waited_ticks = this_thread ? this_thread->slot.progress.waited : 0};
}

static uint64_t read_preempted_ns(int32_t tid) {
  char path[64], text[128];
  snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", tid);
  read_small_file(path, text, sizeof text);
  const char *second = strchr(text, ' ');
  return second ? strtoull(second, NULL, 10) : 0;
}

static struct cpu_time read_ticked(void) {
  uint64_t user = clock_read_ns((clockid_t)TICKED_USER_CLOCK);
  return (struct cpu_time){user, less(clock_read_ns((clockid_t)TICKED_CLOCK), user)};
}

void usage_start(struct usage *usage) {
  /* A thread that ran before sampling began has waited for cores before, too. */
  usage->preempted_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > LEAST_SLEEP_NS ? read_preempted_ns(gettid_now()) : 0;
  usage->last = read_usage();
  usage->taken_cpu_ns = usage->sampled_cpu_ns = usage->last.cpu_ns;
  usage->ticked = read_ticked();
  usage->preempted_read_ns = usage->last.wall_ns;
  usage->blocking_ticks = usage->blocked_ns = usage->overdrawn_ns = 0;
}

/* Whether the thread's closed waits are all of its waits since then: it is in none, and was never without a team. */
static bool are_waits_known(uint64_t since_tick) {
  const struct thread *thread = this_thread;
  if (!thread) return true;
  uint32_t depth = thread->slot.depth;
  unsigned top = depth ? thread->frames[depth - 1].kind : 0;
  if (is_waiting(top) || is_device(top) || mutex_is_awaited(thread)) return false;
  return thread->role == DP_THREAD_PROGRAM || (depth && thread->frames[0].start_tick <= since_tick);
}

/* Answers whether it has read the kernel's file, and so slept itself. */
static bool split_absence(struct usage *usage, const struct usage_reading *now, int32_t tid) {
  bool reads = false;
  const struct usage_reading *last = &usage->last;
  uint64_t wall = now->wall_ns - last->wall_ns, absent = less(wall, now->cpu_ns - last->cpu_ns), preempted = absent;
  double ns_per_tick = usage->ns_per_tick = (double)wall / (double)larger(1, now->tick - last->tick);
  if (now->sleeps != last->sleeps) {
    uint64_t waited = (uint64_t)((double)less(now->waited_ticks, last->waited_ticks) * ns_per_tick);
    uint64_t blocking = less((uint64_t)((double)usage->blocking_ticks * ns_per_tick), usage->blocked_ns);
    uint64_t unexplained = are_waits_known(last->tick) ? less(absent, waited) : 0;
    /* The file takes long to read, and often the sleep is plainly the runtime's. */
    bool is_needed = larger(unexplained, smaller(blocking, absent)) > LEAST_SLEEP_NS;
    preempted = 0;
    usage->is_preempted_stale |= now->preemptions != last->preemptions;
    reads = usage->is_preempted_stale &&
            (is_needed || now->wall_ns - usage->preempted_read_ns > PREEMPTION_READ_INTERVAL_NS);
    if (reads) {
      usage->is_preempted_stale = false;
      preempted = less(read_preempted_ns(tid), usage->preempted_ns);
      usage->preempted_read_ns = now->wall_ns;
    }
    uint64_t blocked = smaller(blocking, less(absent, preempted));
    usage->blocked_ns += blocked;
    if (is_needed) usage->owed.asleep_ns += less(unexplained, preempted + blocked);
  }
  usage->preempted_ns += preempted;
  usage->owed.preempted_ns += preempted;
  return reads;
}

void usage_update(struct usage *usage, int32_t tid) {
  struct usage_reading now = read_usage();
  usage->owed.page_faults += less(now.page_faults, usage->last.page_faults);
  usage->last = split_absence(usage, &now, tid) ? read_usage() : now;
}

struct cpu_time usage_take_cpu(struct usage *usage) {
  struct cpu_time ticked = read_ticked();
  uint64_t cpu = less(usage->last.cpu_ns, usage->taken_cpu_ns);
  uint64_t in_user = less(ticked.user_ns, usage->ticked.user_ns),
           in_kernel = less(ticked.kernel_ns, usage->ticked.kernel_ns);
  /* The signal waits for a long system call to end. What came after the call's last tick is left to the next sample,
   * or the call would also get all that ran between the previous sample and its own start. */
  if (in_kernel) cpu = smaller(cpu, in_user + in_kernel);
  uint64_t kernel = in_kernel ? (uint64_t)((double)cpu * (double)in_kernel / (double)(in_user + in_kernel)) : 0;
  usage->taken_cpu_ns += cpu;
  usage->ticked = ticked;
  return (struct cpu_time){less(cpu, kernel), kernel};
}

struct cpu_time usage_take_period(struct usage *usage, uint64_t period_ns) {
  uint64_t repaid = smaller(usage->overdrawn_ns, period_ns / 2);
  usage->overdrawn_ns -= repaid;
  usage->sampled_cpu_ns += period_ns - repaid;
  return (struct cpu_time){.user_ns = period_ns - repaid};
}

struct cpu_time usage_take_kernel(struct usage *usage, uint64_t period_ns) {
  /* The periods already hold what the kernel does between two events, above all delivering their signals. */
  uint64_t kernel = smaller(usage_take_cpu(usage).kernel_ns, less(usage->last.cpu_ns, usage->sampled_cpu_ns));
  usage->sampled_cpu_ns += kernel;
  /* Perf's clock runs on while a hypervisor has the core. */
  usage->overdrawn_ns = less(usage->sampled_cpu_ns, usage->last.cpu_ns + period_ns);
  return (struct cpu_time){.kernel_ns = kernel};
}

static struct rusage at_start;

void usage_mark_process(void) { getrusage(RUSAGE_SELF, &at_start); }

static long long ns_between(struct timeval from, struct timeval to) {
  return ((to.tv_sec - from.tv_sec) * 1000000LL + to.tv_usec - from.tv_usec) * 1000;
}

/* getrusage would give the peak of the program that started this one, if that is higher. */
static void note_peak_memory(void) {
  char text[2048];
  read_small_file("/proc/self/status", text, sizeof text);
  const char *line = strstr(text, "VmHWM:");
  if (line)
    note_fact("peak_pages", "%llu", strtoull(line + strlen("VmHWM:"), NULL, 10) * 1024 / (unsigned)getpagesize());
}

void usage_note_process(void) {
  struct rusage now;
  if (getrusage(RUSAGE_SELF, &now) != 0) return;
  note_fact("cpu_user_ns", "%lld", ns_between(at_start.ru_utime, now.ru_utime));
  note_fact("cpu_kernel_ns", "%lld", ns_between(at_start.ru_stime, now.ru_stime));
  note_peak_memory();
  note_fact("page_faults", "%ld", now.ru_minflt + now.ru_majflt - at_start.ru_minflt - at_start.ru_majflt);
}
