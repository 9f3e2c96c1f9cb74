/* Makes us a Kokkos tool, or stands before the user's, so that kernels and regions become ranges with their labels. */
#pragma once
#include "interpose/prepare.h"

extern const struct hook_table kokkos_hooks;
