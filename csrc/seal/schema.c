/* The trace's tables; docs/format.md describes each column. */
#include "seal/sealer.h"

#define TEXT_OF_(number) #number
#define TEXT_OF(number) TEXT_OF_(number)

static const char *const statements[] = {
    "PRAGMA application_id = " TEXT_OF(DP_APPLICATION_ID),
    "PRAGMA user_version = " TEXT_OF(DP_FORMAT_VERSION),
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, uid TEXT UNIQUE, run_key TEXT, pid, rank, host, spans_hosts,"
    " started_ns, started_monotonic_ns, ns_per_tick, clock_read_ns, state, has_open_spans, duration_ns,"
    " timeline_end_ns, paused_ns, active_ns, waiting_ns, device_ns, active_threads, threads, helper_threads, events,"
    " timeline_events, damaged_chunks)",
    "CREATE TABLE facts (process, key, value, PRIMARY KEY (process, key)) WITHOUT ROWID",
    "CREATE TABLE warnings (process, code, message, PRIMARY KEY (process, code)) WITHOUT ROWID",
    "CREATE TABLE threads (process, thread, tid, role, cpus, PRIMARY KEY (process, thread)) WITHOUT ROWID",
    "CREATE TABLE modules (process, id, size, mtime_ns, path, build_id, PRIMARY KEY (process, id)) WITHOUT ROWID",
    "CREATE TABLE sites (process, id, kind, model, role, module, offset, parent, line, name, file, function, callee,"
    " attributes, PRIMARY KEY (process, id)) WITHOUT ROWID",
    "CREATE TABLE totals (process, site, count, time_ns, wall_ns, wait_ns, bytes, device_time, device_count,"
    " PRIMARY KEY (process, site)) WITHOUT ROWID",
    "CREATE TABLE stacks (process, thread, position, tid, state, kind, site, since_ns, lock,"
    " PRIMARY KEY (process, thread, position)) WITHOUT ROWID",
    "CREATE TABLE clocks (process, clock, device_time, host_ns, PRIMARY KEY (process, clock, device_time))"
    " WITHOUT ROWID",
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, process, thread, sequence, tid, slot, start_tick, end_tick,"
    " tasks_created, depth, events, checksum, words BLOB)",
    /* It covers what planning a read needs, so that no page of words is touched. */
    "CREATE INDEX blocks_in_order ON blocks (process, thread, sequence, tid, slot, start_tick, end_tick,"
    " tasks_created, depth, events, checksum)",
    "CREATE TABLE locations (binary, offset, role, callee, state, function, file, line, approximate,"
    " PRIMARY KEY (binary, offset, role, callee)) WITHOUT ROWID",
    "CREATE TABLE results (process, name, value, PRIMARY KEY (process, name))",
};

/* A trace from an earlier release gets these when a run is added to it. */
static const char *const additions[] = {
    "CREATE TABLE IF NOT EXISTS frames (process, id, parent, owner, module, offset, PRIMARY KEY (process, id))"
    " WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS callers (process, site, original, frame, range, PRIMARY KEY (process, site))"
    " WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS functions (process, module, offset, size, name, PRIMARY KEY (process, module, offset))"
    " WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS samples (id INTEGER PRIMARY KEY, process, start_tick, end_tick, count, records BLOB)",
    "CREATE INDEX IF NOT EXISTS samples_in_order ON samples (process, start_tick, end_tick, count)",
    "CREATE TABLE IF NOT EXISTS mpi_records (process, offset, type, records BLOB, PRIMARY KEY (process, offset))",
};

static int64_t ask(struct sealer *sealer, const char *sql) { return sql_run(sealer, sql, NULL, 0); }

int schema_begin(struct sealer *sealer) {
  ask(sealer, "PRAGMA page_size = 4096");
  /* A kill cannot break the journal; only a crash of the machine could, and syncing would slow every exit. */
  ask(sealer, "PRAGMA synchronous = OFF");
  /* With a lesser lock, a reader that stays would make each large row wait anew. */
  ask(sealer, "BEGIN EXCLUSIVE");
  if (ask(sealer, "SELECT count(*) FROM sqlite_master") == 0 && ask(sealer, "PRAGMA application_id") == 0) {
    for (size_t i = 0; i < COUNT_OF(statements); i++) ask(sealer, statements[i]);
    /* Committed alone, so that others never find a large file whose header is still unwritten. */
    ask(sealer, "COMMIT");
    ask(sealer, "BEGIN EXCLUSIVE");
  }
  bool ours = ask(sealer, "PRAGMA application_id") == DP_APPLICATION_ID;
  int64_t version = ask(sealer, "PRAGMA user_version");
  bool newer = version > DP_FORMAT_VERSION;
  sealer->version = version;
  for (size_t i = 0; ours && !newer && i < COUNT_OF(additions); i++) ask(sealer, additions[i]);
  return sealer->failed ? DP_SEAL_FAILED : !ours ? DP_SEAL_FOREIGN : newer ? DP_SEAL_NEWER : DP_SEALED;
}
