/* MPI's entry points in C, and those through which a call's line is found in Fortran and in Python. */
#pragma once
#include "interpose/prepare.h"

extern const struct hook_table mpi_hooks, mpi_fortran_hooks, mpi_python_hooks;
