/* Sealing copies a spool into a trace. The library does it at exit, and Python does it through the same code. */
#pragma once
#include "base/base.h"

/* Adds the spool in one transaction, unless the trace has it already. `flags` are dp_seal_flags. */
EXPORT int dualprof_seal(const char *spool_path, const struct dp_database *database, int flags);
