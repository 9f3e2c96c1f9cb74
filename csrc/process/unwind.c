#include "process/unwind.h"

#include "process/cfi.h"

static void move_to(struct unwinder *unwinder, uintptr_t next_instruction, bool was_interrupted) {
  unwinder->was_interrupted = was_interrupted;
  unwinder->address = next_instruction - !was_interrupted;
  if (unwinder->address - unwinder->code.start >= unwinder->code.end - unwinder->code.start) {
    unwinder->code = code_at(unwinder->address);
  }
}

static uint64_t kept_bits(void) {
  uint64_t bits = UINT64_C(1) << STACK_POINTER;
  for (size_t i = 0; i < KEPT_COUNT; i++) bits |= UINT64_C(1) << kept_registers[i];
  return bits;
}

#if defined(__x86_64__)
static void load_context(struct unwinder *unwinder, const ucontext_t *context) {
  static const uint8_t places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (size_t i = 0; i < REGISTER_COUNT; i++) unwinder->registers[i] = (uintptr_t)context->uc_mcontext.gregs[places[i]];
  move_to(unwinder, unwinder->registers[RETURN_ADDRESS], true);
}

HOT_INLINE uintptr_t save_registers(uintptr_t *registers) {
  uintptr_t here;
  __asm__ volatile(
      "mov %%rbx, 24(%1)\nmov %%rbp, 48(%1)\nmov %%rsp, 56(%1)\nmov %%r12, 96(%1)\nmov %%r13, 104(%1)\n"
      "mov %%r14, 112(%1)\nmov %%r15, 120(%1)\nlea -1(%%rip), %0"
      : "=a"(here)
      : "D"(registers)
      : "memory");
  return here;
}

static uintptr_t without_signature(uintptr_t address) { return address; }

/* Some linkers give the PLT no table. Its entries are jumps through a slot. */
COLD static bool rule_without_table(struct unwinder *unwinder, struct rule *rule) {
  enum { JUMP = 0x25ff, BOUND_JUMP = 0x25fff2, BRANCH_TARGET = 0x1e0ff3 };
  uint64_t bytes = 0;
  read_number(&unwinder->reader, unwinder->address, 3, &bytes);
  *rule = (struct rule){{-8}, 8, {AT_FRAME}, IN_REGISTER + STACK_POINTER};
  return unwinder->was_interrupted && ((uint16_t)bytes == JUMP || bytes == BOUND_JUMP || bytes == BRANCH_TARGET);
}

/* The C library's tables cover its way back from a handler. */
static bool leave_signal_frame(const struct unwinder *unwinder) { return !unwinder; }
#else
static void load_context(struct unwinder *unwinder, const ucontext_t *context) {
  for (size_t i = 0; i < STACK_POINTER; i++) unwinder->registers[i] = context->uc_mcontext.regs[i];
  unwinder->registers[STACK_POINTER] = context->uc_mcontext.sp;
  move_to(unwinder, context->uc_mcontext.pc, true);
}

HOT_INLINE uintptr_t save_registers(uintptr_t *registers) {
  register uintptr_t *place __asm__("x9") = registers;
  register uintptr_t here __asm__("x10");
  __asm__ volatile(
      "stp x19, x20, [%1, 152]\nstp x21, x22, [%1, 168]\nstp x28, x29, [%1, 224]\nmov %0, sp\nstp x30, %0, [%1, 240]\n"
      "adr %0, ."
      : "=&r"(here)
      : "r"(place)
      : "memory");
  return here;
}

/* The instruction is XPACLRI, which does nothing where return addresses are not signed. */
static uintptr_t without_signature(uintptr_t address) {
  register uintptr_t link __asm__("x30") = address;
  __asm__("hint 7" : "+r"(link));
  return link;
}

/* The PLT has no table. Its entries use x16 and x17, and nothing else. */
COLD static bool rule_without_table(struct unwinder *unwinder, struct rule *rule) {
  enum { TARGET_REGISTER = 0x1e, X16_OR_X17 = 16, BRANCH_TO_X17 = 0xd61f0220 };
  uint64_t instruction = 0;
  read_number(&unwinder->reader, unwinder->address, 4, &instruction);
  *rule = (struct rule){.frame_place = IN_REGISTER + STACK_POINTER};
  return unwinder->was_interrupted && ((instruction & TARGET_REGISTER) == X16_OR_X17 || instruction == BRANCH_TO_X17);
}

/* The kernel's way back from a handler has no table. The context lies above the signal's information. */
static bool leave_signal_frame(struct unwinder *unwinder) {
  const uint64_t calls_sigreturn = UINT64_C(0xd4000001d2801168);
  uintptr_t context = unwinder->registers[STACK_POINTER] + 128;
  uint64_t instructions = 0;
  if (unwinder->was_interrupted || !read_number(&unwinder->reader, unwinder->address + 1, 8, &instructions))
    return false;
  if (instructions != calls_sigreturn || !is_readable(&unwinder->reader, context) ||
      !is_readable(&unwinder->reader, context + offsetof(ucontext_t, uc_mcontext.pstate))) {
    return false;
  }
  unwinder->known = LOW_BITS(REGISTER_COUNT);
  unwinder->return_slot = 0;
  load_context(unwinder, (const ucontext_t *)context);
  return true;
}
#endif

void unwind_from_signal(struct unwinder *unwinder, const ucontext_t *context) {
  *unwinder = (struct unwinder){.known = LOW_BITS(REGISTER_COUNT)};
  load_context(unwinder, context);
}

__attribute__((noinline)) void unwind_from_here(struct unwinder *unwinder) {
  *unwinder = (struct unwinder){.known = kept_bits()};
  move_to(unwinder, save_registers(unwinder->registers), true);
  unwind_step(unwinder);
  __asm__ volatile("" : : : "memory"); /* no tail call: this frame must last while it is read */
}

/* `slot` gets the address that was read, if any. */
static bool find_value(struct unwinder *unwinder, unsigned place, uintptr_t offset, uintptr_t *value, uintptr_t *slot) {
  unsigned number = place % AT_REGISTER;
  bool has_base = place >= AT_REGISTER;
  if (place == LOST || (has_base && !(unwinder->known >> number & 1))) return false;
  *value = offset + (has_base ? unwinder->registers[number] : 0);
  *slot = place >= IN_REGISTER ? 0 : *value;
  if (place >= IN_REGISTER) return true;
  if (*slot % sizeof *value || !is_readable(&unwinder->reader, *slot)) return false;
  *value = *(const uintptr_t *)*slot;
  return true;
}

static bool apply(struct unwinder *unwinder, const struct rule *rule) {
  uintptr_t frame, values[KEPT_COUNT] = {0}, return_slot = 0, unused;
  if (!find_value(unwinder, rule->frame_place, (uintptr_t)(intptr_t)rule->frame_offset, &frame, &unused)) return false;
  if (rule->frame_place < IN_REGISTER) frame += (uintptr_t)(intptr_t)rule->frame_addend;
  /* Only a function that has made no call may still have its caller's stack pointer and return address. */
  bool has_moved_on = frame > unwinder->registers[STACK_POINTER] && rule->places[0] != UNCHANGED;
  if (!has_moved_on && !unwinder->was_interrupted && !rule->is_signal_frame) return false;
  uint64_t known = UINT64_C(1) << STACK_POINTER | (unwinder->known & kept_bits());
  /* Most functions save few registers. All are read before any is written, since one may be found by another. */
  unsigned saved = 0;
  for (size_t i = 0; i < KEPT_COUNT; i++) saved |= (unsigned)(rule->places[i] != UNCHANGED) << i;
  for (unsigned left = saved; left; left &= left - 1) {
    int i = __builtin_ctz(left);
    uintptr_t offset = (uintptr_t)(intptr_t)rule->offsets[i] + (rule->places[i] == AT_FRAME ? frame : 0);
    uint64_t bit = UINT64_C(1) << kept_registers[i];
    bool is_found = find_value(unwinder, rule->places[i], offset, &values[i], i == 0 ? &return_slot : &unused);
    known = is_found ? known | bit : known & ~bit;
  }
  for (unsigned left = saved; left; left &= left - 1) {
    unwinder->registers[kept_registers[__builtin_ctz(left)]] = values[__builtin_ctz(left)];
  }
  unwinder->registers[STACK_POINTER] = frame;
  unwinder->known = known;
  unwinder->return_slot = return_slot;
  return known >> RETURN_ADDRESS & 1;
}

HOT_PATH enum unwind_result unwind_step(struct unwinder *unwinder) {
  if (leave_signal_frame(unwinder)) return UNWIND_MORE;
  struct rule rule;
  unwinder->cut = DP_NO_UNWIND_TABLE;
  if (!cfi_rule(&unwinder->reader, &unwinder->code, unwinder->address, &rule) && !rule_without_table(unwinder, &rule)) {
    return UNWIND_CUT;
  }
  if (rule.places[0] == LOST) return UNWIND_DONE;
  unwinder->cut = DP_UNREADABLE_STACK;
  if (!apply(unwinder, &rule)) return UNWIND_CUT;
  move_to(unwinder, without_signature(unwinder->registers[RETURN_ADDRESS]), rule.is_signal_frame);
  /* A return address that leads nowhere is a sign of a wrong table. */
  return unwinder->code.module || is_readable(&unwinder->reader, unwinder->address) ? UNWIND_MORE : UNWIND_CUT;
}
