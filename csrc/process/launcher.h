/* Rank and job, from the environment that the launcher made. */
#pragma once
#include "base/base.h"

/* Fills rank, spans_hosts and run_key. */
void launcher_identify(struct dp_process *process);
