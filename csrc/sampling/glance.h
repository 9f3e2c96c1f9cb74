/* What the interrupted registers, and the instruction just run, say about a thread. */
#pragma once
#include "process/unwind.h"

enum { WATCHED_REGISTERS = 64 };

struct registers_seen {
  uint64_t values[WATCHED_REGISTERS];
};

/* How many differ from those at the last call. */
uint8_t glance_changed_registers(struct registers_seen *seen, const ucontext_t *context);
/* DP_AFTER_SYSTEM_CALL, DP_AFTER_PAUSE or 0, for an unwinder that has taken no step. */
uint8_t glance_flags(struct unwinder *unwinder);
