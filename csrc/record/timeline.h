/* The cold side of the timeline: the size budget, and moving full blocks to the spool. */
#pragma once
#include "record/thread.h"

void timeline_start(void);
/* At the end: what saving a word has cost the program. */
void timeline_note_cost(void);
void timeline_open(struct thread *thread);
void timeline_close(struct thread *thread);
