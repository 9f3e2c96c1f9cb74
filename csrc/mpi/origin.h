/* Finds the user's line of a call, which may reach C through a Fortran binding or through mpi4py. */
#pragma once
#include "interpose/prepare.h"
#include "record/thread.h"

/* Runs before a Fortran binding, which will call C. */
void *mpi_note_fortran_call(struct call *call);
/* mpi4py lets go of Python's lock around each call, and its line can be read only until then. */
bool mpi_is_mpi4py(const struct module *importer);
void *mpi_note_python_line(struct call *call);
void *mpi_forget_python_line(struct call *call);

/* The site of the thread's last call. `is_primary` is for the thread that started MPI. */
uint32_t mpi_site(const struct thread *thread, struct call_origin origin, bool is_primary);
