/* Reads DWARF's encodings from memory that may hold anything, or be gone. */
#pragma once
#include "borrow/reading.h"

/* After a failure all reads give 0. */
struct cursor {
  struct reader *reader;
  uintptr_t at;
  uintptr_t end;
  bool failed;
};

static inline bool cursor_has_more(const struct cursor *cursor) { return !cursor->failed && cursor->at < cursor->end; }

static inline uint64_t take_unsigned(struct cursor *cursor, size_t size) {
  uint64_t number = 0;
  cursor->failed =
      cursor->failed || cursor->at + size > cursor->end || !read_number(cursor->reader, cursor->at, size, &number);
  cursor->at += size;
  return number;
}

static inline int64_t extend_sign(uint64_t number, size_t bits) {
  return bits >= 64 ? (int64_t)number : (int64_t)(number << (64 - bits)) >> (64 - bits);
}

static inline int64_t take_signed(struct cursor *cursor, size_t size) {
  return extend_sign(take_unsigned(cursor, size), 8 * size);
}

static inline int64_t take_leb128(struct cursor *cursor, bool is_signed) {
  uint64_t number = 0, byte;
  size_t bits = 0;
  do {
    byte = take_unsigned(cursor, 1);
    number |= (byte & 0x7f) << bits;
    bits += 7;
  } while (byte & 0x80 && bits < 64);
  return is_signed ? extend_sign(number, bits) : (int64_t)number;
}

/* The next `size` bytes. */
static inline struct cursor take_part(struct cursor *cursor, uint64_t size) {
  cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
  struct cursor part = {cursor->reader, cursor->at, cursor->at + size, cursor->failed};
  cursor->at += size;
  return part;
}

enum { POINTER_FORM = 0x0f, POINTER_SIGNED = 0x08, POINTER_BASE = 0x70, POINTER_FROM_HERE = 0x10 };

static inline uintptr_t take_pointer(struct cursor *cursor, unsigned encoding) {
  static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
  uintptr_t base = (encoding & POINTER_BASE) == POINTER_FROM_HERE ? cursor->at : 0;
  size_t size = sizes[encoding % COUNT_OF(sizes)];
  if (size == 0) return base + (uintptr_t)take_leb128(cursor, encoding & POINTER_SIGNED);
  return base + (encoding & POINTER_SIGNED ? (uintptr_t)take_signed(cursor, size) : take_unsigned(cursor, size));
}
