#include "sampling/glance.h"

#include <string.h>

#if defined(__x86_64__)
enum { GENERAL_COUNT = REG_RSP + 1, VECTOR_COUNT = 16, INSTRUCTION_SIZE = 2 };

static const void *general_registers(const ucontext_t *context) { return context->uc_mcontext.gregs; }
static const void *vector_registers(const ucontext_t *context) { return context->uc_mcontext.fpregs->_xmm; }
static bool is_system_call(uint64_t instruction) { return instruction == 0x050f; }
static bool is_pause(uint64_t instruction) { return instruction == 0x90f3; }
#else
enum { GENERAL_COUNT = 32, VECTOR_COUNT = 32, INSTRUCTION_SIZE = 4 };

static const void *general_registers(const ucontext_t *context) { return context->uc_mcontext.regs; }
/* The first record there holds them, after its header and the status. */
static const void *vector_registers(const ucontext_t *context) { return context->uc_mcontext.__reserved + 16; }
static bool is_system_call(uint64_t instruction) { return instruction == 0xd4000001; }

static bool is_pause(uint64_t instruction) {
  const uint64_t yield = 0xd503203f, wait_for_event = 0xd503205f, barrier = 0xd5033fdf;
  return instruction == yield || instruction == wait_for_event || instruction == barrier;
}
#endif

/* Of a vector register, the first lane stands for all. */
uint8_t glance_changed_registers(struct registers_seen *seen, const ucontext_t *context) {
  enum { VECTOR_SIZE = 16 };
  uint8_t changed = 0;
  for (size_t i = 0; i < GENERAL_COUNT + VECTOR_COUNT; i++) {
    uint64_t value;
    memcpy(&value,
           i < GENERAL_COUNT ? (const char *)general_registers(context) + i * sizeof value
                             : (const char *)vector_registers(context) + (i - GENERAL_COUNT) * VECTOR_SIZE,
           sizeof value);
    changed += value != seen->values[i];
    seen->values[i] = value;
  }
  return changed;
}

uint8_t glance_flags(struct unwinder *unwinder) {
  uint64_t before = 0, next = 0;
  read_number(&unwinder->reader, unwinder->address - INSTRUCTION_SIZE, INSTRUCTION_SIZE, &before);
  read_number(&unwinder->reader, unwinder->address, INSTRUCTION_SIZE, &next);
  if (is_system_call(before)) return DP_AFTER_SYSTEM_CALL;
  return is_pause(before) || is_pause(next) ? DP_AFTER_PAUSE : 0;
}
