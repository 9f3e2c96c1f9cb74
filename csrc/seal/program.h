/* Sealing at exit, in a process of its own. The program's threads are stopped by then, perhaps inside malloc or the
 * loader; and SQLite must share nothing with the program. The library itself is that process's executable. */
#pragma once

struct seal_request {
  const char *library;
  const char *c_library;
  const char *loader;
  const char *spool;
  const char *trace;
};

/* The spool is gone if it was sealed; otherwise this answers what stood in the way. Needs the lock. */
const char *seal_in_own_process(const struct seal_request *request);
