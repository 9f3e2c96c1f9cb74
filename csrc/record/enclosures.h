/* A region's workers wait on behalf of all that is open around it: ranges, loops, tasks and outer regions. That chain
 * is an enclosure. It takes a site's number, workers add their waits to its totals, and the sealer hands them out. */
#pragma once
#include "record/thread.h"

/* Of the region on top of the thread's stack; 0 if nothing is around it. */
uint32_t enclosure_of_region(const struct thread *thread);
uint32_t enclosure_site(uint32_t enclosure); /* its innermost */
uint32_t enclosure_outer(uint32_t enclosure);
bool enclosure_has(uint32_t enclosure, uint32_t site);
