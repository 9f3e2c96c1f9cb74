/* What the program itself asks for: pauses, and the commands of omp_control_tool. */
#pragma once
#include "base/base.h"

extern bool control_paused;

HOT_INLINE bool control_is_paused(void) { return __atomic_load_n(&control_paused, __ATOMIC_RELAXED); }

void control_start(void);
void control_pause(void);
void control_resume(void);
/* Carries out a command of omp_control_tool, and answers as it does. */
int control_command(uint64_t command);
/* Set by the library's entry, which knows the adapters. */
extern void (*control_flush_devices)(void);
