/* The names of mapped variables, which clang passes to libomptarget under -g and OMPT leaves out. */
#pragma once
#include "device/operations.h"

/* `call` must still be running. */
bool variable_name(const struct call *call, const void *host_address, size_t bytes, char name[VARIABLE_NAME_SIZE]);
