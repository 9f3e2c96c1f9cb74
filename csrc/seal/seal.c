#include "seal/seal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "seal/sealer.h"

int64_t sql_run(struct sealer *sealer, const char *sql, const struct dp_value *values, size_t count) {
  int64_t result = 0;
  const struct dp_database *database = sealer->database;
  if (!sealer->failed) sealer->failed = database->execute(database->handle, sql, values, (int)count, &result) != 0;
  return result;
}

/* Its room doubles whenever its count reaches a power of two. */
void list_add(struct sealer *sealer, struct list *list, const void *item, size_t size) {
  bool is_full = (list->count & (list->count - 1)) == 0;
  char *items = is_full ? realloc(list->items, larger(1, 2 * list->count) * size) : list->items;
  sealer->failed |= !items;
  if (!items) return;
  memcpy(items + list->count++ * size, item, size);
  list->items = items;
}

struct dp_value sql_duration(const struct sealer *sealer, double ticks) {
  double ns = ticks * sealer->ns_per_tick;
  return sql_integer(ns > 0 && ns < 0x1p62 ? (int64_t)(ns + 0.5) : 0);
}

struct dp_value sql_time(const struct sealer *sealer, uint64_t tick) {
  return sql_duration(sealer, (double)(int64_t)(tick - sealer->process.start.tick));
}

/* From the later of the two samples, unless it is damaged. */
static double tick_length(const struct dp_process *process) {
  for (uint64_t age = 0; age < 2; age++) {
    const struct dp_clock_sample *sample = &process->latest[(process->latest_index + age) % 2];
    uint64_t ticks = sample->tick - process->start.tick, ns = sample->monotonic_ns - process->start.monotonic_ns;
    double length = ticks ? (double)ns / (double)ticks : 0;
    if (length > 0.01 && length < 1000) return length;
  }
  return 1;
}

static int read_header(struct sealer *sealer) {
  struct dp_process *process = &sealer->process;
  if (!read_all(sealer->file, process, sizeof *process, 0) || process->magic != DP_SPOOL_MAGIC)
    return DP_SEAL_BAD_SPOOL;
  if (process->version > DP_FORMAT_VERSION) return DP_SEAL_NEWER;
  if (process->checksum != sum_words(process, offsetof(struct dp_process, checksum))) return DP_SEAL_BAD_SPOOL;
  process->host[sizeof process->host - 1] = process->run_key[sizeof process->run_key - 1] = '\0';
  sealer->ns_per_tick = tick_length(process);
  sealer->end_tick = larger(process->start.tick, process->exit_tick);
  return DP_SEALED;
}

static void store_count(struct sealer *sealer, const char *key, uint64_t count) {
  if (count == 0) return;
  SQL(sealer, "INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", sql_integer(sealer->id), sql_text(key),
      sql_count(count));
}

static void store_device_counts(struct sealer *sealer) {
  const struct dp_process *process = &sealer->process;
  store_count(sealer, "device_records.empty", process->device_records_empty);
  store_count(sealer, "device_records.late", process->device_records_late);
  store_count(sealer, "device_records.unordered", process->device_records_unordered);
  store_count(sealer, "device_records.reversed", process->device_records_reversed);
  store_count(sealer, "device_records.unmatched", process->device_records_unmatched);
  for (int device = 0; device < DP_MAX_DEVICES; device++) {
    char key[32];
    snprintf(key, sizeof key, "peak_bytes.%d", device);
    store_count(sealer, key, process->device_peak_bytes[device]);
  }
}

static void store_process(struct sealer *sealer, const char *uid) {
  const struct dp_process *process = &sealer->process;
  struct dp_split split = {0};
  uint64_t events = process->unsaved_events, active_threads = 0, slots = 0;
  for (const struct snapshot *snapshot = sealer->snapshots; snapshot; snapshot = snapshot->next) {
    const struct dp_slot *slot = &snapshot->slot;
    slots++;
    events += slot->events;
    active_threads += slot->split.active > 0;
    split.active += slot->split.active;
    split.waiting += slot->split.waiting;
    split.device += slot->split.device;
  }
  store_count(sealer, "peak_threads", slots);
  uint64_t paused = process->paused_ticks;
  if (process->paused_since) paused += sealer->end_tick - smaller(sealer->end_tick, process->paused_since);
  const char *state = process->exit_tick ? "exited" : sealer->flags & DP_SEAL_RUNNING ? "running" : "died";
  SQL(sealer,
      "INSERT INTO processes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      sql_integer(sealer->id), sql_text(uid), sql_text(process->run_key), sql_integer(process->pid),
      process->rank < 0 ? sql_null() : sql_integer(process->rank), sql_text(process->host),
      sql_integer(process->spans_hosts), sql_integer((int64_t)process->start_realtime_ns),
      sql_integer((int64_t)process->start.monotonic_ns), sql_real(sealer->ns_per_tick),
      sql_real((double)process->clock_read_ticks * sealer->ns_per_tick), sql_text(state),
      sql_integer(sealer->has_open_spans), sql_time(sealer, sealer->end_tick),
      process->timeline_end_tick ? sql_time(sealer, process->timeline_end_tick) : sql_null(),
      sql_duration(sealer, (double)paused), sql_duration(sealer, (double)split.active),
      sql_duration(sealer, split.waiting), sql_duration(sealer, split.device), sql_count(active_threads),
      sql_count(process->threads), sql_count(process->helper_threads), sql_count(events),
      sql_count(sealer->timeline_events), sql_count(sealer->damaged_chunks));
}

/* The slots are copied first, so that all else is at least as new as they are. */
static void copy_spool(struct sealer *sealer) {
  char uid[128];
  snprintf(uid, sizeof uid, "%s.%d.%" PRIx64, sealer->process.host, sealer->process.pid,
           sealer->process.start_realtime_ns);
  if (SQL(sealer, "SELECT count(*) FROM processes WHERE uid = ?", sql_text(uid))) return;
  sealer->id = sql_run(sealer, "SELECT ifnull(max(id), 0) + 1 FROM processes", NULL, 0);
  chunks_visit(sealer, slot_snapshot);
  uint64_t found = chunks_visit(sealer, chunk_copy);
  sealer->damaged_chunks += smaller(sealer->process.chunks - smaller(found, sealer->process.chunks), UINT32_MAX);
  slots_store(sealer);
  symbols_store(sealer);
  store_device_counts(sealer);
  store_count(sealer, "lost_samples", sealer->process.lost_samples);
  store_process(sealer, uid);
  slots_free(sealer);
}

int dualprof_seal(const char *spool_path, const struct dp_database *database, int flags) {
  struct sealer sealer = {.database = database, .file = open(spool_path, O_RDONLY | O_CLOEXEC), .flags = flags};
  if (sealer.file < 0) return DP_SEAL_BAD_SPOOL;
  int result = read_header(&sealer);
  if (result == DP_SEALED) {
    result = schema_begin(&sealer);
    if (result == DP_SEALED) {
      copy_spool(&sealer);
      sql_run(&sealer, "COMMIT", NULL, 0);
      if (sealer.failed) result = DP_SEAL_FAILED;
    }
    sealer.failed = false;
    if (result != DP_SEALED) sql_run(&sealer, "ROLLBACK", NULL, 0);
  }
  close(sealer.file);
  return result;
}
