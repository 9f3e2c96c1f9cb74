// Given to -include, it makes an example sleep where it would walk, so that its faults outlast any wait for a core.
#pragma once

#include <unistd.h>

#include "../../../examples/example.h"

enum { STEPS_A_MICROSECOND = 10 };

#define walk(particle, steps) (usleep((steps) / STEPS_A_MICROSECOND), (uint64_t)(particle))
