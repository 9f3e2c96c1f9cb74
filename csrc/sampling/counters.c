#include "sampling/counters.h"

#include "borrow/files.h"
#include "borrow/guard.h"
#include "process/modules.h"
#include "sampling/perf.h"
#include "sampling/timers.h"
#include "spool/notes.h"

enum { RING_PAGES = 2 };

/* As the leader asks for it. */
struct record {
  struct perf_event_header header;
  uint64_t value_count;
  uint64_t enabled_ns;
  uint64_t running_ns;
  uint64_t clock_ns;
  uint64_t counts[DP_COUNTERS];
};

struct request {
  struct counters *counters;
  pid_t thread;
};

static const uint64_t events[DP_COUNTERS] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                             PERF_COUNT_HW_CACHE_MISSES};

static int open_counter(size_t index, pid_t thread, int leader) {
  return perf_open((struct perf_event_attr){.type = PERF_TYPE_HARDWARE, .config = events[index]}, thread, leader);
}

static bool open_group(void *context) {
  const struct request *request = context;
  struct counters *counters = request->counters;
  struct perf_event_attr clock = {
      .type = PERF_TYPE_SOFTWARE,
      .config = PERF_COUNT_SW_CPU_CLOCK,
      .sample_period = sample_period_ns,
      .sample_type = PERF_SAMPLE_READ,
      .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING};
  int leader = perf_open(clock, request->thread, -1);
  bool is_whole = leader >= 0;
  for (size_t i = 0; is_whole && i < DP_COUNTERS; i++) {
    int file = open_counter(i, request->thread, leader);
    is_whole = file >= 0 && (counters->members[i] = perf_map(file, 1));
    if (file >= 0) file_close(file);
  }
  if (is_whole) counters->ring = perf_map(leader, RING_PAGES);
  if (leader >= 0) file_close(leader);
  return counters->ring != NULL;
}

/* Asked alone first, because the first event that does open costs the kernel some 20 ms. */
static bool has_hardware(void *unused) {
  (void)unused;
  int file = open_counter(0, 0, -1);
  return file >= 0 && file_close(file);
}

/* Ours would take the program's counters from it for part of the time. */
static bool program_counts_itself(void) {
  LOCKED;
  for (const struct module *module = modules; module; module = module->next) {
    if (image_lookup(&module->image, "PAPI_library_init") || image_lookup(&module->image, "likwid_markerInit"))
      return true;
  }
  return false;
}

void counters_start(struct counters *counters) {
  static enum { UNTRIED, OFFERED, REFUSED } state;
  bool is_first = state == UNTRIED;
  if (is_first) state = !program_counts_itself() && files_apart(has_hardware, NULL) ? OFFERED : REFUSED;
  if (state == REFUSED) return;
  if (!files_apart(open_group, &(struct request){counters, gettid_now()})) {
    counters_stop(counters);
    if (is_first) state = REFUSED;
  } else if (is_first) {
    note_fact("counters", "cycles,instructions,cache_misses");
  }
}

void counters_stop(struct counters *counters) {
  perf_unmap(counters->ring, RING_PAGES);
  for (size_t i = 0; i < DP_COUNTERS; i++) perf_unmap(counters->members[i], 1);
  *counters = (struct counters){0};
}

/* Records of other kinds, such as of throttling, shift those after them, so it is read word by word. */
static bool read_latest(const struct counters *counters, struct record *record) {
  typedef uint64_t __attribute__((may_alias)) any_word;
  const struct perf_event_mmap_page *page = counters->ring;
  uint64_t size = (uint64_t)getpagesize(), head = page ? LOAD(page->data_head) : 0;
  if (head < sizeof *record) return false;
  const any_word *words = (const any_word *)((const char *)page + size);
  for (size_t i = 0; i < sizeof *record / sizeof *words; i++) {
    ((any_word *)record)[i] = words[((head - sizeof *record) % size / sizeof *words + i) % (size / sizeof *words)];
  }
  return record->header.type == PERF_RECORD_SAMPLE && record->header.size == sizeof *record;
}

void counters_take(struct counters *counters, uint32_t counts[DP_COUNTERS]) {
  struct record record;
  if (!read_latest(counters, &record) || record.running_ns <= counters->running_ns) return;
  /* The kernel shares the counters out in turns when there are too few. */
  double scale =
      (double)(record.enabled_ns - counters->enabled_ns) / (double)(record.running_ns - counters->running_ns);
  /* Counts too large for a sample keep at least their ratios. */
  for (size_t i = 0; i < DP_COUNTERS; i++) {
    double count = (double)(record.counts[i] - counters->seen[i]);
    if (count * scale > INT32_MAX) scale = INT32_MAX / count;
  }
  for (size_t i = 0; i < DP_COUNTERS; i++) {
    counts[i] = (uint32_t)((double)(record.counts[i] - counters->seen[i]) * scale);
    counters->seen[i] = record.counts[i];
  }
  counters->enabled_ns = record.enabled_ns;
  counters->running_ns = record.running_ns;
}
