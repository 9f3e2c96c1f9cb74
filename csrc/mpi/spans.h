/* A call is a span. Fruitless polls that follow each other closely are folded into one, or a loop around MPI_Test
 * would fill the timeline within seconds. */
#pragma once
#include "mpi/call.h"

/* Fills in the call's site and its record. False if the thread cannot be recorded. */
bool mpi_span_begin(struct mpi_call *call, struct call_origin origin, bool is_primary);
/* For a poll that has found something: from here on, its span is in the timeline. */
void mpi_span_unfold(const struct mpi_call *call);
void mpi_span_end(const struct mpi_call *call, bool is_fruitless);
/* For a call that an error handler left by a jump or an exception. */
COLD void mpi_span_abandon(void);
