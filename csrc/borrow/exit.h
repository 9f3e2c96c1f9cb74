/* Time at exit: once the program would have ended, nothing of it runs again, however long sealing takes. And no call
 * into a runtime may keep it from ending. */
#pragma once
#include "base/base.h"

/* From an exit handler: does what `exit` had left to do. Never inside a guard, because it is the program's work. */
void exit_finish_programs_part(void);
/* Stops the other threads and defers all signals, for good. Afterwards we hold our lock, no stopped thread holds the
 * loader's list, and any other lock may be held for ever. */
void exit_stop_program(void);

/* Calls `function` on another thread, and waits for as long as `progress` keeps changing. False if it gave up. */
bool exit_call_with_patience(void (*function)(void *), void *argument, const uint64_t *progress);

/* Its runtime's locks are taken within any call of the C library. */
bool has_thread_sanitizer(void);
