/* Seals through the system's SQLite, which is loaded only then. */
#pragma once
#include "base/base.h"

enum seal_obstacle { NO_OBSTACLE, NO_SQLITE = 64, TRACE_LOCKED, TRACE_UNWRITABLE, TRACE_FOREIGN, SPOOL_DAMAGED };

/* Whether something other than a whole trace of our format, or an empty file, lies there. */
bool trace_is_foreign(const char *path);
enum seal_obstacle seal_with_system_sqlite(const char *spool_path, const char *trace_path);
