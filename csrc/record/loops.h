/* How a loop's work is cut up, which forecasts for other thread counts rest on. Only with settings.loop_detail. */
#pragma once
#include "record/span.h"
#include "spool/settings.h"

/* Call it just after the frame's begin. 0 iterations are unknown. */
COLD void loop_describe(struct thread *thread, const struct dp_frame *frame, uint64_t iterations);
/* Whether to record this thread's next chunk. A loop of very many is spared the cost, and counts as even. */
bool loop_takes_chunk(void);
