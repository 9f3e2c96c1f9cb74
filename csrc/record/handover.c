#include "record/handover.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <time.h>

#include "borrow/files.h"
#include "borrow/guard.h"
#include "process/modules.h"
#include "record/recording.h"
#include "seal/program.h"
#include "spool/messages.h"
#include "spool/paths.h"
#include "spool/settings.h"
#include "spool/spool.h"

static const char *path_at(const void *address, const char *otherwise) {
  const struct module *module = module_at(address);
  return module ? module->path : otherwise;
}

/* Answers why it did not, or NULL. */
static const char *seal(void) {
  LOCKED;
  struct seal_request request = {.library = path_at((const void *)seal, ""),
                                 .c_library = path_at((const void *)getauxval, ""),
                                 .loader = path_at((const void *)getauxval(AT_BASE), "/proc/self/exe"),
                                 .spool = spool.path,
                                 .trace = spool.trace_path};
  return seal_in_own_process(&request);
}

static void move_beside_trace(void) {
  if (strcmp(spool.path, spool.part_path) == 0) return;
  make_folders(spool.parts_folder);
  if (copy_file(spool.path, spool.part_path)) {
    unlink(spool.path);
  } else {
    fail(WARNING_STORAGE, "cannot copy %s beside the trace; run `dualprof collect` on this host", spool.path);
  }
}

/* As a shell must be given it. */
static const char *quoted(const char *path) {
  static char text[4 * PATH_MAX + 4];
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
  if (path[strspn(path, plain)] == '\0') return path;
  bool has_control = false;
  for (const char *at = path; *at; at++) has_control |= is_control(*at);
  char *end = stpcpy(text, has_control ? "$'" : "'");
  for (; *path; path++) {
    if (has_control && (is_control(*path) || *path == '\'' || *path == '\\')) {
      end += snprintf(end, 5, "\\x%02x", (unsigned char)*path);
    } else {
      end = *path == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, path, 1);
    }
  }
  stpcpy(end, "'");
  return text;
}

static void say_where(const char *place, const char *obstacle) {
  if (has_failed()) return;
  if (obstacle) {
    say("the recording is in %s, and the next dualprof command adds it to the trace (%s)", place, obstacle);
  } else if (!settings.quiet && spool.process->rank <= 0 && !recording_is_forked()) {
    bool is_default = strcmp(settings.output, "trace.db") == 0;
    say("recorded in %s; read it with `dualprof summarize%s%s`", place, is_default ? "" : " ",
        is_default ? "" : quoted(spool.trace_path));
  }
}

void handover_spool(void) {
  GUARDED;
  spool_close();
  /* Hosts never share a SQLite file. */
  bool may_seal = !spool.process->spans_hosts || settings_output_is_per_host();
  const char *obstacle = may_seal && access(spool.path, F_OK) == 0 ? seal() : NULL;
  if (access(spool.path, F_OK) == 0) {
    move_beside_trace();
    say_where(spool.parts_folder, obstacle);
  } else {
    unlink(spool.part_path);
    rmdir(spool.parts_folder);
    say_where(spool.trace_path, NULL);
  }
}

/* By the kernel's count, which an exec does not begin anew. */
static int64_t start_of_process_ns(void) {
  struct timespec boot, now;
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  clock_gettime(CLOCK_BOOTTIME, &boot);
  int64_t since_boot = (int64_t)process_stat(getpid(), STAT_START_TIME) * (1000000000 / sysconf(_SC_CLK_TCK));
  return (now.tv_sec - boot.tv_sec) * 1000000000 + now.tv_nsec - boot.tv_nsec + since_boot;
}

static bool may_children_have_recorded(void) {
  struct rusage children;
  if (getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_maxrss == 0 && access(spool.parts_folder, F_OK) != 0) {
    return false;
  }
  struct stat trace = {0}, parts = {0};
  stat(spool.trace_path, &trace);
  stat(spool.parts_folder, &parts);
  return strchr(settings.output, '%') ||
         (int64_t)larger(modification_ns(&trace), modification_ns(&parts)) >= start_of_process_ns();
}

void handover_nothing(void) {
  if (settings.run_pid != getpid() || recording_has_stopped()) return;
  LOCKED;
  static const struct dp_process nobody;
  if (!spool_choose_paths(&nobody) || may_children_have_recorded()) return;
  say("nothing was recorded: the program ran no OpenMP or OpenACC construct and no MPI call; `dualprof doctor PROGRAM` "
      "says more");
}
