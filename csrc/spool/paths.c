#include "spool/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "seal/system_sqlite.h"
#include "spool/messages.h"
#include "spool/settings.h"
#include "spool/spool.h"

/* Used under the lock. They are not on the stack, which may be as small as 16 kB. */
static char wanted[PATH_MAX], local_folder[PATH_MAX], name[160];

static bool join(char path[PATH_MAX], const char *first, const char *second) {
  return snprintf(path, PATH_MAX, "%s%s", first, second) < PATH_MAX;
}

bool spool_choose_paths(const struct dp_process *identity) {
  char suffix[32] = "";
  if (!settings_expand(settings.output, identity, spool.trace_path)) return false;
  struct stat status = {.st_mode = S_IFREG};
  kernel_stat(spool.trace_path, &status);
  const char *in_folder = strrchr(spool.trace_path, '/')[1] == '\0' ? "trace.db" : NULL;
  if (!join(wanted, spool.trace_path, in_folder ? in_folder : S_ISDIR(status.st_mode) ? "/trace.db" : "")) return false;
  if (trace_is_foreign(wanted)) snprintf(suffix, sizeof suffix, ".%d.db", identity->pid);
  snprintf(name, sizeof name, "/%s.%d.%" PRIx64 ".spool", identity->host, identity->pid, identity->start_realtime_ns);
  return join(spool.trace_path, wanted, suffix) && join(spool.parts_folder, spool.trace_path, ".parts") &&
         join(spool.part_path, spool.parts_folder, name);
}

void spool_follow(const char *path) {
  bool was_beside_trace = strcmp(spool.path, spool.part_path) == 0;
  const char *ending = strrchr(path, '/') - strlen(".parts");
  join(spool.path, path, "");
  if (!was_beside_trace || ending < path || strncmp(ending, ".parts", strlen(".parts")) != 0) return;
  snprintf(spool.trace_path, PATH_MAX, "%.*s", (int)(ending - path), path);
  join(spool.parts_folder, spool.trace_path, ".parts");
  join(spool.part_path, path, "");
}

static bool is_device(const char *path) {
  struct stat status;
  return kernel_stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A process that seals removes the parts folder once it is empty, perhaps just after we made it. */
static bool put_beside_trace(const struct dp_process *identity, bool (*put)(const struct dp_process *)) {
  for (int attempt = 0; attempt < 16 && make_folders(spool.parts_folder); attempt++) {
    if (put(identity)) return true;
    if (errno != ENOENT) break;
  }
  return false;
}

static bool link_to_spool(const struct dp_process *identity) {
  (void)identity;
  return symlink(spool.path, spool.part_path) == 0;
}

bool spool_place(const struct dp_process *identity, bool (*create)(const struct dp_process *identity)) {
  if (!spool_choose_paths(identity) || is_device(wanted)) {
    fail(WARNING_STORAGE, "not recording: DUALPROF_OUTPUT is too long, or names a device");
    return false;
  }
  bool local = settings.spool_folder[0] && settings_expand(settings.spool_folder, identity, local_folder) &&
               join(spool.path, local_folder, name) && make_folders(local_folder) && create(identity);
  int local_error = errno;
  if (local) {
    if (!put_beside_trace(identity, link_to_spool)) {
      fail(WARNING_STORAGE, "cannot write in %s: %m; the recording is in %s", spool.parts_folder, spool.path);
    }
  } else if (!join(spool.path, spool.part_path, "") || !put_beside_trace(identity, create)) {
    fail(WARNING_STORAGE, "not recording: cannot write beside %s: %m", spool.trace_path);
    rmdir(spool.parts_folder);
    return false;
  } else if (settings.spool_folder[0]) {
    errno = local_error;
    warn("spool_dir", "cannot write in DUALPROF_SPOOL_DIR, %s: %m; recording beside the trace", settings.spool_folder);
  }
  if (strcmp(wanted, spool.trace_path) != 0) {
    warn("output", "%s is not a trace that this version can add to, and is left alone; writing %s", wanted,
         spool.trace_path);
  }
  return true;
}
