/* Which module holds an address, for a signal handler: it can neither take the lock nor ask the loader. */
#pragma once
#include "base/base.h"

struct code {
  uintptr_t start;
  uintptr_t end;
  uintptr_t base;
  uintptr_t unwind_index; /* .eh_frame_hdr, or 0 */
  uint32_t module;
  enum dp_frame_owner owner;
};

/* These two need the library's lock. */
void code_add(const struct code *code);
void code_remove(uint32_t module);
/* What it finds may have been unloaded since. Without a module, the owner says so and the rest is 0. */
COLD struct code code_at(uintptr_t address);
