#include "process/cfi.h"

#include "base/hash.h"
#include "process/eh_frame.h"

enum instruction {
  NOP = 0x00,
  SET_LOC = 0x01,
  ADVANCE_LOC1 = 0x02,
  ADVANCE_LOC2 = 0x03,
  ADVANCE_LOC4 = 0x04,
  OFFSET_EXTENDED = 0x05,
  RESTORE_EXTENDED = 0x06,
  UNDEFINED = 0x07,
  SAME_VALUE = 0x08,
  REGISTER = 0x09,
  REMEMBER_STATE = 0x0a,
  RESTORE_STATE = 0x0b,
  DEF_CFA = 0x0c,
  DEF_CFA_REGISTER = 0x0d,
  DEF_CFA_OFFSET = 0x0e,
  DEF_CFA_EXPRESSION = 0x0f,
  EXPRESSION = 0x10,
  OFFSET_EXTENDED_SF = 0x11,
  DEF_CFA_SF = 0x12,
  DEF_CFA_OFFSET_SF = 0x13,
  VAL_EXPRESSION = 0x16,
  NEGATE_RA_STATE = 0x2d,
  GNU_ARGS_SIZE = 0x2e,
  /* These have an operand in their low six bits. */
  ADVANCE_LOC = 0x40,
  OFFSET = 0x80,
  RESTORE = 0xc0,
};

enum { OP_DEREF = 0x06, OP_PLUS_UCONST = 0x23, OP_LIT0 = 0x30, OP_BREG0 = 0x70 };
enum { MAX_REMEMBERED = 4, CACHED_RULES = 4096 };

struct machine {
  const struct frame_entry *entry;
  uintptr_t wanted;
  uintptr_t location;
  struct rule rule;
  struct rule initial;
  struct rule remembered[MAX_REMEMBERED];
  size_t remembered_count;
};

static uint8_t by_register(enum whereabouts way, int64_t number) {
  return (uint64_t)number < REGISTER_COUNT ? way + number : LOST;
}

static void set_place(struct machine *machine, int64_t number, uint8_t place, int64_t offset) {
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    if (kept_registers[i] != number) continue;
    machine->rule.places[i] = place;
    machine->rule.offsets[i] = (int32_t)offset;
  }
}

static void restore_place(struct machine *machine, int64_t number) {
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    if (kept_registers[i] == number)
      set_place(machine, number, machine->initial.places[i], machine->initial.offsets[i]);
  }
}

/* Of all expressions, those of a realigned frame, a signal's frame and the PLT are met in practice. */
static void set_frame_by_expression(struct machine *machine, struct cursor expression) {
  struct rule *rule = &machine->rule;
  int64_t number = (int64_t)take_unsigned(&expression, 1) - OP_BREG0;
  rule->frame_offset = (int32_t)take_leb128(&expression, true);
  rule->frame_addend = 0;
  rule->frame_place = LOST;
  uint64_t next = take_unsigned(&expression, 1);
  if (next == OP_DEREF) {
    if (cursor_has_more(&expression)) {
      expression.failed = take_unsigned(&expression, 1) != OP_PLUS_UCONST;
      rule->frame_addend = (int32_t)take_leb128(&expression, false);
    }
    if (!expression.failed && expression.at == expression.end) rule->frame_place = by_register(AT_REGISTER, number);
  } else if (next == OP_BREG0 + RETURN_ADDRESS) {
    /* Each entry of the PLT has 16 bytes, and has pushed a word from one of them on. */
    take_part(&expression, 3);
    rule->frame_offset += machine->wanted % 16 >= take_unsigned(&expression, 1) - OP_LIT0 ? 8 : 0;
    rule->frame_place = by_register(IN_REGISTER, number);
  }
}

static void set_place_by_expression(struct machine *machine, struct cursor *code, enum whereabouts way) {
  int64_t number = take_leb128(code, false);
  struct cursor expression = take_part(code, (uint64_t)take_leb128(code, false));
  int64_t base = (int64_t)take_unsigned(&expression, 1) - OP_BREG0, offset = take_leb128(&expression, true);
  set_place(machine, number, expression.at == expression.end ? by_register(way, base) : LOST, offset);
}

/* False for an instruction of another sort. */
static bool run_frame_instruction(struct machine *machine, struct cursor *code, unsigned instruction) {
  struct rule *rule = &machine->rule;
  if (instruction == DEF_CFA_EXPRESSION) {
    set_frame_by_expression(machine, take_part(code, (uint64_t)take_leb128(code, false)));
    return true;
  }
  bool has_register = instruction == DEF_CFA || instruction == DEF_CFA_SF || instruction == DEF_CFA_REGISTER;
  bool is_factored = instruction == DEF_CFA_SF || instruction == DEF_CFA_OFFSET_SF;
  bool has_offset = is_factored || instruction == DEF_CFA || instruction == DEF_CFA_OFFSET;
  if (has_register) rule->frame_place = by_register(IN_REGISTER, take_leb128(code, false));
  if (has_offset) {
    rule->frame_offset = (int32_t)(take_leb128(code, is_factored) * (is_factored ? machine->entry->data_unit : 1));
  }
  return has_register || has_offset;
}

static void run_instruction(struct machine *machine, struct cursor *code) {
  const struct frame_entry *entry = machine->entry;
  unsigned byte = take_unsigned(code, 1), instruction = byte & RESTORE ? byte & RESTORE : byte;
  int64_t operand = byte & ~RESTORE;
  switch (instruction) {
    case NOP:
    case NEGATE_RA_STATE:
      break;
    case GNU_ARGS_SIZE:
      take_leb128(code, false);
      break;
    case SET_LOC:
      machine->location = take_pointer(code, entry->pointer_encoding);
      break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
      machine->location += take_unsigned(code, (size_t)1 << (instruction - ADVANCE_LOC1)) * entry->code_unit;
      break;
    case ADVANCE_LOC:
      machine->location += (uint64_t)operand * entry->code_unit;
      break;
    case OFFSET:
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
      if (instruction != OFFSET) operand = take_leb128(code, false);
      set_place(machine, operand, AT_FRAME, take_leb128(code, instruction == OFFSET_EXTENDED_SF) * entry->data_unit);
      break;
    case RESTORE:
    case RESTORE_EXTENDED:
      restore_place(machine, instruction == RESTORE ? operand : take_leb128(code, false));
      break;
    case UNDEFINED:
    case SAME_VALUE:
      set_place(machine, take_leb128(code, false), instruction == UNDEFINED ? LOST : UNCHANGED, 0);
      break;
    case REGISTER:
      operand = take_leb128(code, false);
      set_place(machine, operand, by_register(IN_REGISTER, take_leb128(code, false)), 0);
      break;
    case EXPRESSION:
    case VAL_EXPRESSION:
      set_place_by_expression(machine, code, instruction == EXPRESSION ? AT_REGISTER : IN_REGISTER);
      break;
    case REMEMBER_STATE:
      code->failed |= machine->remembered_count == MAX_REMEMBERED;
      if (!code->failed) machine->remembered[machine->remembered_count++] = machine->rule;
      break;
    case RESTORE_STATE:
      code->failed |= machine->remembered_count == 0;
      if (!code->failed) machine->rule = machine->remembered[--machine->remembered_count];
      break;
    default:
      if (!run_frame_instruction(machine, code, instruction)) code->failed = true;
  }
}

static bool run(struct machine *machine, struct cursor code) {
  while (cursor_has_more(&code) && machine->location <= machine->wanted) run_instruction(machine, &code);
  return !code.failed;
}

COLD static bool work_out_rule(struct reader *reader, const struct code *code, uintptr_t address, struct rule *rule) {
  struct frame_entry entry;
  if (!eh_frame_find(reader, code->unwind_index, address, &entry)) return false;
  struct machine machine = {&entry, address, entry.function, {.frame_place = LOST}};
  if (!run(&machine, entry.common_instructions)) return false;
  machine.initial = machine.rule;
  if (!run(&machine, entry.instructions)) return false;
  *rule = machine.rule;
  rule->is_signal_frame = entry.is_signal_frame;
  return true;
}

/* Threads share these without a lock: one that is half written, or another address's, fails its check. */
static struct cached_rule {
  struct rule rule;
  uint64_t check;
} cache[CACHED_RULES];

static void copy_shared(struct cached_rule *to, const struct cached_rule *from) {
  typedef uint64_t __attribute__((may_alias)) any_word;
  for (size_t i = 0; i < sizeof *to / sizeof(any_word); i++) {
    __atomic_store_n((any_word *)to + i, __atomic_load_n((const any_word *)from + i, __ATOMIC_RELAXED),
                     __ATOMIC_RELAXED);
  }
}

bool cfi_rule(struct reader *reader, const struct code *code, uintptr_t address, struct rule *rule) {
  uint64_t key = hash_pair(address, code->module);
  struct cached_rule *place = &cache[key % CACHED_RULES], cached;
  copy_shared(&cached, place);
  if (cached.check != key + hash_bytes(&cached.rule, sizeof cached.rule)) {
    if (!work_out_rule(reader, code, address, &cached.rule)) return false;
    cached.check = key + hash_bytes(&cached.rule, sizeof cached.rule);
    copy_shared(place, &cached);
  }
  *rule = cached.rule;
  return true;
}
