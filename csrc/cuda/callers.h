/* Finds the program's line under a call of the driver, past NVIDIA's libraries. */
#pragma once
#include "device/operations.h"

/* 0 if a directive's runtime made the call for itself, or while recording is paused. */
uint32_t callers_site(const struct operation *operation);
