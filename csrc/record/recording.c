#include "record/recording.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <unistd.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "borrow/guard.h"
#include "process/launcher.h"
#include "process/modules.h"
#include "record/control.h"
#include "record/paths.h"
#include "record/sites.h"
#include "record/timeline.h"
#include "record/writer.h"
#include "spool/clock.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"
#include "spool/spool.h"

enum state { WAITING, RECORDING, STOPPED };
enum { MIN_CALIBRATION_NS = 200000 };

const struct recording_observer *recording_observer;

static enum state state;
static bool forked;
static struct dp_process identity;

static void mark_start(void) {
  identity.start = clock_sample();
  identity.start_realtime_ns = clock_realtime_at(identity.start.monotonic_ns);
}

void recording_load(void) {
  messages_remember_stderr();
  settings_read();
  control_paused = settings.paused;
  clock_choose(settings.monotonic_clock);
  mark_start();
}

static void after_fork_in_child(void) {
  guard_reset_in_child();
  threads_forget_in_child();
  notes_forget_in_child();
  modules_forget_in_child();
  spool_forget_in_child(writer_mark != 0);
  if (state == RECORDING) state = WAITING;
  forked = true;
  mark_start();
  frames_forget_in_child();
  thread_creator = 0;
  if (recording_observer) recording_observer->forked();
  guard_after_fork();
}

static void note_command(void) {
  static char command[2048];
  size_t length = read_small_file("/proc/self/cmdline", command, sizeof command);
  for (size_t i = 0; i + 1 < length; i++) {
    if (command[i] == '\0') command[i] = '\x1f'; /* the unit separator keeps arguments with spaces apart */
  }
  note_fact("command", "%s", command);
}

/* Hosts are aligned by wall time, so the kernel's bound on that clock's error is the bound on the alignment. */
static void note_clock_error(void) {
  struct timex clock = {0};
  int state_of_clock = adjtimex(&clock);
  if (state_of_clock >= 0 && state_of_clock != TIME_ERROR) note_fact("clock_error_us", "%ld", clock.maxerror);
}

void recording_expect_events(void) {
  static bool expecting;
  LOCKED;
  if (expecting) return;
  expecting = true;
  settings_pass_on();
  launcher_identify(&identity);
  pthread_atfork(guard_before_fork, guard_after_fork, after_fork_in_child);
  threads_expect();
  note_command();
  if (identity.rank >= 0) note_clock_error();
  note_fact("folder", "%s", settings.base_folder);
  note_fact("clock", "%s", clock_is_counter ? "cycle counter" : "CLOCK_MONOTONIC");
  note_fact("detail", "%s", settings.full_detail ? "full" : settings.loop_detail ? "loops" : "default");
  const char *schedule = getenv("OMP_SCHEDULE");
  if (schedule) note_fact("schedule", "%.40s", schedule);
  note_fact("hash", "%d", settings.hash);
  if (settings.cupti) note_fact("cupti", "1");
  note_fact("max_size", "%llu", (unsigned long long)settings.max_size);
}

static void identify_process(void) {
  identity.magic = DP_SPOOL_MAGIC;
  identity.version = DP_FORMAT_VERSION;
  identity.pid = getpid();
  identity.start_jiffies = process_stat(identity.pid, STAT_START_TIME);
  struct stat namespace = {0};
  kernel_stat("/proc/self/ns/pid", &namespace);
  identity.pid_namespace = namespace.st_ino;
  gethostname(identity.host, sizeof identity.host - 1);
  for (char *slash; (slash = strchr(identity.host, '/'));) *slash = '_';
  read_small_file("/proc/sys/kernel/random/boot_id", identity.boot_id, sizeof identity.boot_id);
  identity.boot_id[strcspn(identity.boot_id, "\n")] = '\0';
  identity.clock_read_ticks = clock_read_cost();
  identity.checksum = sum_words(&identity, offsetof(struct dp_process, checksum));
  /* Even a run killed at its first event needs the clock's rate. */
  do identity.latest[0] = clock_sample();
  while (identity.latest[0].monotonic_ns - identity.start.monotonic_ns < MIN_CALIBRATION_NS);
}

bool recording_start(void) {
  if (state != WAITING) return state == RECORDING;
  recording_expect_events();
  identify_process();
  if (settings.complaint[0]) warn("bad_setting", "%s", settings.complaint);
  if (!sites_start() || !spool_create(&identity)) {
    PUBLISH(state, STOPPED);
    return false;
  }
  PUBLISH(state, RECORDING);
  notes_start();
  threads_start();
  timeline_start();
  control_start();
  if (recording_observer) recording_observer->started();
  return true;
}

bool recording_is_forked(void) { return forked; }
bool recording_has_stopped(void) { return LOAD(state) == STOPPED; }

/* A child of vfork, or of a raw clone, has run no fork handler. */
bool recording_is_on(void) { return LOAD(state) == RECORDING && identity.pid == getpid(); }

void recording_end(void) {
  LOCKED;
  if (recording_observer) recording_observer->ending();
  timeline_note_cost();
  PUBLISH(state, STOPPED);
  notes_store_delayed();
  threads_count_unsaved();
  spool_calibrate();
  /* Asked before the exit is published, after which a command may seal the spool and remove it. */
  if (!spool_find()) fail(WARNING_STORAGE, "no trace: %s was removed", spool.path);
  PUBLISH(spool.process->exit_tick, clock_now());
}
