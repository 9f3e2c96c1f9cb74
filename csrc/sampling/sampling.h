/* Which threads are sampled, from when to when. */
#pragma once
#include "interpose/prepare.h"

extern const struct hook_table sampling_hooks, blocking_hooks;

/* Called when a runtime is found in the process. Begins with the calling thread, if the settings ask for samples. */
void sampling_start(void);
bool sampling_is_on(void);
/* Does nothing for a thread that is sampled already. */
void sampling_begin_thread(void);
/* Around a change of the calling thread's alternate signal stack. */
void sampling_suspend_thread(void);
void sampling_resume_thread(void);
