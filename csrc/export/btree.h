/* Fills an empty table of an SQLite file by appending pages, as SQLite's "Database File Format" lays them out.
 * Inserting a wide row through SQLite takes several times as long as all else that an export does for it. */
#pragma once
#include "base/base.h"

enum { SQLITE_PAGE = 16384, MAX_VARINT = 9 };

struct child {
  uint32_t page;
  uint64_t last_row;
};

struct btree {
  int file;
  int error; /* the first errno; nothing is written after it */
  uint32_t root;
  uint32_t pages; /* of the whole file */
  uint64_t rows;
  struct child *leaves;
  size_t leaf_count;
  size_t cells;      /* in the page being filled */
  size_t cell_bytes; /* they grow from its end */
  uint8_t page[SQLITE_PAGE];
};

/* For numbers under 2^56. */
static inline size_t put_varint(uint8_t *at, uint64_t number) {
  size_t size = 1;
  while (number >> 7 * size) size++;
  for (size_t i = size; i-- > 0; number >>= 7) at[i] = (number & 127) | (i + 1 < size) << 7;
  return size;
}

/* The file must have pages of SQLITE_PAGE bytes, and no connection. NULL without memory. */
EXPORT struct btree *dualprof_table_begin(int file, uint32_t root);
void btree_add(struct btree *tree, const uint8_t *record, size_t size);
/* Frees it, and answers an errno or 0. */
EXPORT int dualprof_table_end(struct btree *tree);
