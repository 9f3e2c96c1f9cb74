#include "spool/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "borrow/environment.h"
#include "spool/clock.h"

struct settings settings;

static const char *value_of(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static void complain(const char *name, const char *value, const char *expected) {
  size_t used = strlen(settings.complaint);
  snprintf(settings.complaint + used, sizeof settings.complaint - used, "%signoring %s=%.40s: expected %s",
           used ? "; " : "", name, value, expected);
}

static bool is_one_of(const char *value, const char *const words[]) {
  for (; *words; words++) {
    if (strcasecmp(value, *words) == 0) return true;
  }
  return false;
}

static bool read_choice(const char *name, const char *const yes[], const char *const no[], const char *expected) {
  const char *value = value_of(name);
  if (!value || is_one_of(value, no)) return false;
  if (is_one_of(value, yes)) return true;
  complain(name, value, expected);
  return false;
}

static bool read_switch_or(const char *name, const char *expected) {
  return read_choice(name, (const char *[]){"1", "true", "yes", "on", NULL},
                     (const char *[]){"0", "false", "no", "off", NULL}, expected);
}

static bool read_switch(const char *name) { return read_switch_or(name, "0 or 1"); }

/* By hand, because strtod follows the program's locale. Answers what follows the number, or NULL without one. */
static const char *parse_number(const char *text, double *number) {
  double scale = 1;
  int digits = 0;
  *number = 0;
  text += strspn(text, " \t");
  for (; isdigit((unsigned char)*text); text++, digits++) *number = *number * 10 + (*text - '0');
  if (*text == '.') {
    for (text++; isdigit((unsigned char)*text); text++, digits++) *number += (scale /= 10) * (*text - '0');
  }
  return digits ? text + strspn(text, " \t") : NULL;
}

static uint32_t read_sample_rate(void) {
  enum { MAX_RATE = 10000 };
  const char *value = value_of("DUALPROF_SAMPLE");
  uint32_t unless_asked = value_of("DUALPROF_RUN_PID") ? DEFAULT_SAMPLE_RATE : 0; /* a dualprof command started it */
  if (!value) return unless_asked;
  if (is_one_of(value, (const char *[]){"off", "no", "false", NULL})) return 0;
  if (is_one_of(value, (const char *[]){"on", "yes", "true", "default", NULL})) return DEFAULT_SAMPLE_RATE;
  double rate;
  const char *unit = parse_number(value, &rate);
  if (unit && tolower((unsigned char)*unit) == 'k') rate *= 1000, unit++;
  if (unit && strncasecmp(unit, "hz", 2) == 0) unit += 2;
  if (unit && !unit[strspn(unit, " \t")] && (rate == 0 || (rate >= 1 && rate <= MAX_RATE)))
    return (uint32_t)(rate + 0.5);
  complain("DUALPROF_SAMPLE", value, "off, on, or a rate from 1 to 10kHz");
  return unless_asked;
}

/* Units are powers of 1024, as in Slurm. */
static bool parse_size(const char *text, uint64_t *size) {
  double number;
  if (!(text = parse_number(text, &number))) return false;
  static const char units[] = "kmgt";
  const char *unit = *text ? strchr(units, tolower((unsigned char)*text)) : NULL;
  if (unit) {
    number *= (double)(UINT64_C(1024) << (10 * (unit - units)));
    text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
  }
  if (tolower((unsigned char)*text) == 'b') text++;
  if (text[strspn(text, " \t")] != '\0' || number >= 0x1p62) return false;
  *size = (uint64_t)number;
  return true;
}

static void read_path(const char *name, const char *fallback, char path[PATH_MAX]) {
  const char *value = value_of(name);
  if (value && strlen(value) >= PATH_MAX) {
    complain(name, value, "a shorter path");
    value = NULL;
  }
  if (!value) value = fallback;
  /* A shell leaves a quoted ~ alone, and a folder of that name is dangerous to remove. */
  const char *home = strncmp(value, "~/", 2) == 0 ? value_of("HOME") : NULL;
  snprintf(path, PATH_MAX, "%s%s", home ? home : "", home ? value + 1 : value);
}

/* DUALPROF_RUN is "id:folder", from `dualprof run` or from an ancestor that uses a runtime. */
static void read_run(void) {
  const char *inherited = value_of("DUALPROF_RUN");
  const char *pid = value_of("DUALPROF_RUN_PID");
  settings.run_pid = pid ? (int)strtol(pid, NULL, 10) : 0;
  const char *folder = inherited ? strchr(inherited, ':') : NULL;
  if (inherited) {
    snprintf(settings.run_id, sizeof settings.run_id, "%.*s", (int)strcspn(inherited, ":"), inherited);
  }
  if (folder) {
    snprintf(settings.base_folder, sizeof settings.base_folder, "%s", folder + 1);
  } else if (!getcwd(settings.base_folder, sizeof settings.base_folder)) {
    strcpy(settings.base_folder, ".");
  }
}

static void read_cupti(void) {
  const char *value = value_of("DUALPROF_CUPTI");
  bool is_path = value && (strchr(value, '/') || strstr(value, "cupti"));
  if (is_path) read_path("DUALPROF_CUPTI", "", settings.cupti_path);
  settings.cupti = is_path || read_switch_or("DUALPROF_CUPTI", "0, 1 or the path of a libcupti");
}

void settings_read(void) {
  read_path("DUALPROF_OUTPUT", "trace.db", settings.output);
  read_path("DUALPROF_SPOOL_DIR", "", settings.spool_folder);
  read_run();
  settings.max_size = UINT64_C(1) << 30;
  const char *size = value_of("DUALPROF_MAX_SIZE");
  if (size && !parse_size(size, &settings.max_size)) complain("DUALPROF_MAX_SIZE", size, "a size such as 500M or 2GiB");
  settings.loop_detail = read_choice("DUALPROF_DETAIL", (const char *[]){"loops", "full", NULL},
                                     (const char *[]){"default", NULL}, "default, loops or full");
  settings.full_detail = settings.loop_detail && strcasecmp(value_of("DUALPROF_DETAIL"), "full") == 0;
  settings.monotonic_clock = read_choice("DUALPROF_CLOCK", (const char *[]){"monotonic", NULL},
                                         (const char *[]){"default", NULL}, "default or monotonic");
  settings.sample_rate = read_sample_rate();
  settings.hash = read_switch("DUALPROF_HASH");
  read_cupti();
  settings.paused = read_switch("DUALPROF_PAUSED");
  settings.quiet = read_switch("DUALPROF_QUIET");
}

void settings_pass_on(void) {
  if (settings.run_id[0]) return;
  snprintf(settings.run_id, sizeof settings.run_id, "%016" PRIx64, hash_pair(clock_realtime_ns(), (uint64_t)getpid()));
  static char value[sizeof settings.run_id + PATH_MAX];
  snprintf(value, sizeof value, "%s:%s", settings.run_id, settings.base_folder);
  environment_add("DUALPROF_RUN", value);
}

bool settings_expand(const char *pattern, const struct dp_process *process, char path[PATH_MAX]) {
  int used = pattern[0] == '/' ? 0 : snprintf(path, PATH_MAX, "%s/", settings.base_folder);
  for (; *pattern && used < PATH_MAX; pattern++) {
    char *end = path + used;
    size_t room = (size_t)(PATH_MAX - used);
    int letter = pattern[0] == '%' && pattern[1] && strchr("prh%", pattern[1]) ? *++pattern : 0;
    if (letter == 'p') {
      used += snprintf(end, room, "%d", process->pid);
    } else if (letter == 'r') {
      used += snprintf(end, room, "%d", process->rank < 0 ? 0 : process->rank);
    } else if (letter == 'h') {
      used += snprintf(end, room, "%s", process->host);
    } else {
      used += snprintf(end, room, "%c", *pattern);
    }
  }
  return used < PATH_MAX;
}

bool settings_output_is_per_host(void) {
  for (const char *at = settings.output; (at = strchr(at, '%')) && at[1]; at += 2) {
    if (at[1] == 'r' || at[1] == 'h') return true;
  }
  return false;
}
