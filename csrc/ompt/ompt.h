/* The OMPT adapter, as the rest of the library sees it. */
#pragma once
#include "interpose/prepare.h"
#include "ompt/abi.h"

/* For the program's calls of the runtime, and for libomptarget's own search for it. */
extern const struct hook_table ompt_hooks, ompt_offload_hooks;

struct omp_tool *ompt_start(unsigned version, const char *runtime);
/* Asks every device for the records that it still holds. */
void ompt_flush_devices(void);
