// If the stand-in CUDA driver is preloaded, a scripted runtime gives it its work, as the real ones do. Else these do
// nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool has_driver(void);
// A stream is 0, 1 or 2.
void driver_launch(int stream);
void driver_copy(int stream, bool is_upload, size_t bytes);
void driver_wait(int stream);
