#include "process/eh_frame.h"

#include "process/registers.h"

/* Every linker writes the index as sorted pairs of 32-bit offsets: a function's, and its entry's. */
static uintptr_t search_index(struct reader *reader, uintptr_t index, uintptr_t address) {
  enum { VERSION = 1, PAIRS_ENCODING = 0x3b, PAIR_SIZE = 8 };
  struct cursor cursor = {reader, index, UINTPTR_MAX};
  uint64_t head = take_unsigned(&cursor, 4);
  if ((uint8_t)head != VERSION || head >> 24 != PAIRS_ENCODING) return 0;
  take_pointer(&cursor, (uint8_t)(head >> 8));
  uint64_t low = 0, high = take_pointer(&cursor, (uint8_t)(head >> 16));
  uintptr_t pairs = cursor.at, found = 0;
  while (low < high && !cursor.failed) {
    uint64_t middle = low + (high - low) / 2;
    cursor.at = pairs + middle * PAIR_SIZE;
    if (index + (uintptr_t)take_signed(&cursor, 4) <= address) {
      found = index + (uintptr_t)take_signed(&cursor, 4);
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return cursor.failed ? 0 : found;
}

static struct cursor record_at(struct reader *reader, uintptr_t address) {
  struct cursor cursor = {reader, address, UINTPTR_MAX};
  return take_part(&cursor, take_unsigned(&cursor, 4));
}

/* Answers whether the functions that share this part have extra data. */
static bool read_common_part(struct cursor common, struct frame_entry *entry) {
  enum { MAX_LETTERS = 8 };
  common.failed |= take_unsigned(&common, 4) != 0;
  take_unsigned(&common, 1); /* the version */
  uint8_t letters[MAX_LETTERS + 1] = {0};
  for (size_t i = 0; i < MAX_LETTERS && (i == 0 || letters[i - 1]); i++) letters[i] = take_unsigned(&common, 1);
  entry->code_unit = (uint64_t)take_leb128(&common, false);
  entry->data_unit = take_leb128(&common, true);
  common.failed |= take_leb128(&common, false) != RETURN_ADDRESS;
  bool has_data = letters[0] == 'z';
  struct cursor data = take_part(&common, has_data ? (uint64_t)take_leb128(&common, false) : 0);
  for (const uint8_t *letter = letters; *letter; letter++) {
    if (*letter == 'R') entry->pointer_encoding = take_unsigned(&data, 1);
    if (*letter == 'L') take_unsigned(&data, 1);
    if (*letter == 'P') take_pointer(&data, take_unsigned(&data, 1));
    entry->is_signal_frame |= *letter == 'S';
  }
  entry->common_instructions = common;
  return has_data;
}

bool eh_frame_find(struct reader *reader, uintptr_t index, uintptr_t address, struct frame_entry *entry) {
  uintptr_t start = index ? search_index(reader, index, address) : 0;
  if (!start) return false;
  struct cursor own = record_at(reader, start);
  uintptr_t common = own.at;
  common -= take_unsigned(&own, 4);
  *entry = (struct frame_entry){0};
  bool has_data = read_common_part(record_at(reader, common), entry);
  entry->function = take_pointer(&own, entry->pointer_encoding);
  uintptr_t size = take_pointer(&own, entry->pointer_encoding & POINTER_FORM);
  if (has_data) take_part(&own, (uint64_t)take_leb128(&own, false));
  entry->instructions = own;
  return !own.failed && !entry->common_instructions.failed && address - entry->function < size;
}
