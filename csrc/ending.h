/* Each orderly way for a process to end: exit, quick_exit and _exit. */
#pragma once
#include "interpose/prepare.h"

extern const struct hook_table ending_hooks;

void ending_expect(void);
/* From the library's destructor. An isolated copy, in a namespace of dlmopen's, gets no exit handler. */
void ending_begin(bool is_isolated);
