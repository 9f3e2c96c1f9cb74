/* The DUALPROF_* variables, read once when the library loads. */
#pragma once
#include <limits.h>

#include "base/base.h"

struct settings {
  char output[PATH_MAX]; /* with its % patterns */
  char spool_folder[PATH_MAX];
  char base_folder[PATH_MAX]; /* where relative paths start, whatever the program's later chdir */
  char cupti_path[PATH_MAX];  /* empty: search for it */
  char run_id[64];
  char complaint[512]; /* about malformed values; only a process that records says it */
  uint64_t max_size;
  uint32_t sample_rate; /* a second; 0 is off */
  int run_pid;          /* of the process that `dualprof run` became */
  bool full_detail;
  bool loop_detail; /* iterations and chunks */
  bool monotonic_clock;
  bool hash;
  bool cupti;
  bool paused;
  bool quiet;
};

#define DEFAULT_SAMPLE_RATE UINT32_MAX

extern struct settings settings;

/* The part of `max_size` that is kept for samples. */
static inline uint64_t settings_sample_budget(void) { return settings.sample_rate ? settings.max_size / 8 : 0; }

void settings_read(void);
/* Makes the programs that this one starts part of its run. */
void settings_pass_on(void);
/* False if the result does not fit. */
bool settings_expand(const char *pattern, const struct dp_process *process, char path[PATH_MAX]);
/* Whether the output's pattern keeps hosts from sharing a file. */
bool settings_output_is_per_host(void);
