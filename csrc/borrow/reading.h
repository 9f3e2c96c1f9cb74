/* The program's memory: where an address is only a guess, as in unwinding, the kernel is asked first. */
#pragma once
#include "base/base.h"

enum { SMALLEST_PAGE = 4096 };

/* Remembers the pages that it has found readable, so it serves one task and no longer. Starts zeroed. */
struct reader {
  uintptr_t last_bytes[8];
};

/* All of the calling thread's stack between these two is readable, for as long as it lives. */
extern THREAD_LOCAL struct known_stack {
  uintptr_t low;
  uintptr_t high;
} known_stack;

/* As far down as this stack pointer, if it is on the thread's own stack. These all change errno. */
void known_stack_extend(uintptr_t stack_pointer);
bool is_readable(struct reader *reader, uintptr_t address);
/* Up to eight bytes, as a number. */
bool read_number(struct reader *reader, uintptr_t address, size_t size, uint64_t *number);
