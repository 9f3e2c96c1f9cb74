/* The registers that unwinding follows, by their numbers in DWARF. */
#pragma once
#include "base/base.h"

#if defined(__x86_64__)
enum { STACK_POINTER = 7, RETURN_ADDRESS = 16, REGISTER_COUNT = 17 };
#define KEPT_REGISTERS {RETURN_ADDRESS, 6, 3, 12, 13, 14, 15}
#else
enum { STACK_POINTER = 31, RETURN_ADDRESS = 30, REGISTER_COUNT = 32 };
#define KEPT_REGISTERS {RETURN_ADDRESS, 29, 19, 20, 21, 22, 28}
#endif

/* Of those that a function keeps for its caller, the ones by which compilers and the loader find a frame. */
enum { KEPT_COUNT = 7 };
static const uint8_t kept_registers[KEPT_COUNT] = KEPT_REGISTERS;
