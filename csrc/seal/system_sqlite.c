#include "seal/system_sqlite.h"

#include <dlfcn.h>
#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "seal/seal.h"
#include "seal/sqlite_abi.h"

enum { LOCK_PATIENCE_MS = 5000, MAX_TURNS = 12, LOOKS = 4 };

struct connection {
  struct sqlite_functions call;
  void *database;
  const char *prepared_sql; /* rows of one table come in runs, so the last statement is kept */
  void *statement;
  bool locked_out;
  bool has_failed;
};

static uint64_t header_number(const char *header, size_t at) {
  uint32_t number;
  memcpy(&number, header + at, sizeof number);
  return be32toh(number);
}

/* Another process is writing the trace just now, or was killed doing so. SQLite keeps it beside a link's target. */
static bool has_journal(const char *path) {
  static char target[PATH_MAX], journal[PATH_MAX + 16]; /* under the lock; the stack may be small */
  snprintf(journal, sizeof journal, "%s-journal", realpath(path, target) ? target : path);
  return access(journal, F_OK) == 0;
}

static bool looks_foreign(const char *path) {
  struct stat status;
  if (!kernel_stat(path, &status)) return false;
  if (!S_ISREG(status.st_mode)) return true;
  char header[SQLITE_HEADER_SIZE + 1] = {0};
  if (read_small_file(path, header, sizeof header) == 0 && status.st_size == 0) return false;
  if (header_number(header, SQLITE_APPLICATION_ID_AT) != DP_APPLICATION_ID) return header[0] || !has_journal(path);
  uint64_t size = (header_number(header, SQLITE_PAGE_SIZE_AT) >> 16) * header_number(header, SQLITE_PAGE_COUNT_AT);
  bool truncated = (uint64_t)status.st_size < size && !has_journal(path);
  return truncated || header_number(header, SQLITE_USER_VERSION_AT) > DP_FORMAT_VERSION;
}

/* No lock is held, so a writer that finishes between two steps of one look can make a good trace look bad. */
bool trace_is_foreign(const char *path) {
  for (int look = 0; look < LOOKS; look++) {
    if (!looks_foreign(path)) return false;
  }
  return true;
}

static bool load_sqlite(struct sqlite_functions *functions) {
  void *library = dlopen("libsqlite3.so.0", RTLD_LAZY);
  bool complete = library != NULL;
#define LOAD_FUNCTION(result, name, parameters) \
  complete = complete && (*(void **)&functions->name = dlsym(library, "sqlite3_" #name));
  SQLITE_FUNCTIONS(LOAD_FUNCTION)
  return complete;
}

static int bind_value(const struct connection *connection, int position, const struct dp_value *value) {
  const struct sqlite_functions *call = &connection->call;
  switch (value->type) {
    case DP_INTEGER:
      return call->bind_int64(connection->statement, position, value->integer);
    case DP_REAL:
      return call->bind_double(connection->statement, position, value->real);
    case DP_TEXT:
      return call->bind_text(connection->statement, position, value->bytes, (int)value->integer, NULL);
    case DP_BLOB:
      return call->bind_blob(connection->statement, position, value->bytes, (int)value->integer, NULL);
    default:
      return call->bind_null(connection->statement, position);
  }
}

static int execute(void *handle, const char *sql, const struct dp_value *values, int count, int64_t *result) {
  struct connection *connection = handle;
  const struct sqlite_functions *call = &connection->call;
  int status = SQLITE_ABI_OK;
  if (sql != connection->prepared_sql) {
    call->finalize(connection->statement);
    status = call->prepare_v2(connection->database, sql, -1, &connection->statement, NULL);
    connection->prepared_sql = status == SQLITE_ABI_OK ? sql : NULL;
  }
  for (int i = 0; i < count && status == SQLITE_ABI_OK; i++) status = bind_value(connection, i + 1, &values[i]);
  if (status == SQLITE_ABI_OK) status = call->step(connection->statement);
  if (status == SQLITE_ABI_ROW) *result = call->column_int64(connection->statement, 0);
  bool failed = status != SQLITE_ABI_ROW && status != SQLITE_ABI_DONE;
  if (!connection->has_failed) connection->locked_out = status == SQLITE_ABI_BUSY;
  connection->has_failed |= failed;
  call->reset(connection->statement);
  return failed;
}

static int64_t changed_at(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? modification_ns(&status) : 0;
}

/* A queue of ranks that are sealing is worth waiting for; a lock that is merely held is not. */
static int seal_in_turn(struct connection *connection, const char *spool_path, const char *trace_path) {
  for (int turn = 1;; turn++) {
    int64_t before = changed_at(trace_path);
    int result = dualprof_seal(spool_path, &(struct dp_database){connection, execute}, 0);
    if (!connection->locked_out || turn == MAX_TURNS || changed_at(trace_path) == before) return result;
    connection->has_failed = false;
  }
}

enum seal_obstacle seal_with_system_sqlite(const char *spool_path, const char *trace_path) {
  struct connection connection = {0};
  const struct sqlite_functions *call = &connection.call;
  if (!load_sqlite(&connection.call)) return NO_SQLITE;
  if (trace_is_foreign(trace_path)) return TRACE_FOREIGN;
  call->open_v2(trace_path, &connection.database, SQLITE_ABI_READWRITE | SQLITE_ABI_CREATE, NULL);
  call->busy_timeout(connection.database, LOCK_PATIENCE_MS);
  int result = seal_in_turn(&connection, spool_path, trace_path);
  call->finalize(connection.statement);
  call->close(connection.database);
  if (result == DP_SEAL_FAILED) return connection.locked_out ? TRACE_LOCKED : TRACE_UNWRITABLE;
  return result == DP_SEALED ? NO_OBSTACLE : result == DP_SEAL_BAD_SPOOL ? SPOOL_DAMAGED : TRACE_FOREIGN;
}
