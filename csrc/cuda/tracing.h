/* What the callbacks tell the code that starts and stops CUPTI. */
#pragma once
#include "base/base.h"

/* False before the start, after the end, and in a forked child. */
bool tracing_is_on(void);
/* The device has been given work, so there will be records to fetch. Never inside WRITING. */
void tracing_expect_records(void);
/* A kernel has broken the context. CUPTI is not called again. */
void tracing_note_fault(void);
