/* Runs a function's call frame instructions, for the rule that leads from one address to its caller. */
#pragma once
#include "borrow/reading.h"
#include "process/code.h"
#include "process/registers.h"

/* Where a register of the caller is. The last two are added to a register's number. */
enum whereabouts { UNCHANGED = 0, LOST = 1, AT_FRAME = 2, AT_REGISTER = 64, IN_REGISTER = 128 };

/* The frame's address is the caller's stack pointer. */
struct rule {
  int32_t offsets[KEPT_COUNT];
  int32_t frame_offset;
  uint8_t places[KEPT_COUNT]; /* enum whereabouts */
  uint8_t frame_place;        /* AT_REGISTER, IN_REGISTER or LOST */
  int32_t frame_addend;       /* after the load, for AT_REGISTER */
  uint32_t is_signal_frame;
};

/* Takes no lock and allocates nothing. False if no table covers the address. */
bool cfi_rule(struct reader *reader, const struct code *code, uintptr_t address, struct rule *rule);
