/* Finds a function's entry in a module's .eh_frame. */
#pragma once
#include "process/dwarf.h"

struct frame_entry {
  uintptr_t function;
  struct cursor common_instructions;
  struct cursor instructions;
  uint64_t code_unit;
  int64_t data_unit;
  unsigned pointer_encoding;
  bool is_signal_frame;
};

bool eh_frame_find(struct reader *reader, uintptr_t index, uintptr_t address, struct frame_entry *entry);
