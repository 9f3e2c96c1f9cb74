/* CUPTI's buffers, and the records in them. */
#pragma once
#include "base/base.h"

extern uint64_t activity_buffers_read;

/* Answers CUPTI's error, or 0. */
int activity_enable(void);
/* Before the first work, once the recording is on. */
void activity_begin(void);
/* Only a program that allocates managed memory pays for these. */
void activity_enable_migrations(void);
/* Never from a callback: it also asks the driver about its devices. */
void activity_flush(uint32_t flags);
