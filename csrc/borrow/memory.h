/* The allocator: we never call the program's. It may be what a signal interrupted, may use OpenMP's locks, and glibc's
 * reserves 64 MB of address space for each thread that calls it. Neither do we call what allocates: strdup, qsort. */
#pragma once
#include "base/base.h"

/* Zeroed, and aligned to 16 bytes; NULL if there is none. */
COLD void *memory_take(size_t size);
COLD void memory_give_back(void *memory);
char *memory_copy_text(const char *text);
