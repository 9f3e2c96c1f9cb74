/* The little of SQLite's interface that sealing uses, so that building needs no SQLite header. */
#pragma once

enum {
  SQLITE_ABI_OK = 0,
  SQLITE_ABI_BUSY = 5,
  SQLITE_ABI_ROW = 100,
  SQLITE_ABI_DONE = 101,
  SQLITE_ABI_READWRITE = 2,
  SQLITE_ABI_CREATE = 4,
  SQLITE_HEADER_SIZE = 100,
  SQLITE_PAGE_SIZE_AT = 16,
  SQLITE_PAGE_COUNT_AT = 28,
  SQLITE_USER_VERSION_AT = 60,
  SQLITE_APPLICATION_ID_AT = 68,
};

#define SQLITE_FUNCTIONS(X)                                               \
  X(int, open_v2, (const char *, void **, int, const char *))             \
  X(int, close, (void *))                                                 \
  X(int, busy_timeout, (void *, int))                                     \
  X(int, prepare_v2, (void *, const char *, int, void **, const char **)) \
  X(int, bind_null, (void *, int))                                        \
  X(int, bind_int64, (void *, int, long long))                            \
  X(int, bind_double, (void *, int, double))                              \
  X(int, bind_text, (void *, int, const char *, int, void (*)(void *)))   \
  X(int, bind_blob, (void *, int, const void *, int, void (*)(void *)))   \
  X(int, step, (void *))                                                  \
  X(long long, column_int64, (void *, int))                               \
  X(int, reset, (void *))                                                 \
  X(int, finalize, (void *))

struct sqlite_functions {
#define DECLARE_FUNCTION(result, name, parameters) result(*name) parameters;
  SQLITE_FUNCTIONS(DECLARE_FUNCTION)
};
