/* The cold side of the timeline: the size budget, and moving full blocks to the spool. */
#pragma once
#include "record/thread.h"

void timeline_start(void);
void timeline_open(struct thread *thread);
void timeline_close(struct thread *thread);
