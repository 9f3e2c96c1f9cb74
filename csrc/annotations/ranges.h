/* The program's named ranges. */
#pragma once
#include "base/base.h"

enum { MAX_RANGE_NAME = 255 };

/* Located by `file` and `line`, else by `return_address`, else by its name alone. The name need not end with NUL. */
void range_begin(const char *name, size_t length, const char *file, const char *function, int line,
                 const void *return_address);
/* For one that a library begins on the program's behalf: its call path locates it. `callee` lives for ever. */
void range_begin_in_library(const char *name, const char *callee);
void range_end(void);
