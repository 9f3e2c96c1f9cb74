/* What becomes of the spool when its process has ended, and the closing line that says so. */
#pragma once

/* Seals the spool into the trace, or leaves it for the next command. */
void handover_spool(void);
/* For a process that has no spool: speaks only if `dualprof run` started it, and nothing that it started has one. */
void handover_nothing(void);
