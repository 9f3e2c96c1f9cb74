/* Numbers by 64-bit keys. A table is only added to or replaced whole, so threads and signal handlers read it without a
 * lock and share no written line. */
#pragma once
#include "base/base.h"

#define KEY_MARK (UINT64_C(1) << 63) /* in every key */

struct table_entry {
  uint64_t key; /* 0: free */
  uint32_t number;
  uint32_t module;
};

struct table {
  uint64_t mask;
  uint64_t count;
  struct table_entry entries[];
};

HOT_INLINE bool table_find(const struct table *table, uint64_t key, uint32_t *number) {
  for (uint64_t i = key;; i++) {
    const struct table_entry *entry = &table->entries[i & table->mask];
    uint64_t found = LOAD(entry->key);
    if (LIKELY(found == key)) {
      *number = entry->number;
      return true;
    }
    if (found == 0) return false;
  }
}

/* These need the library's lock. The first also makes a table, where there is none. */
bool table_make_room(struct table **table);
void table_add(struct table *table, struct table_entry entry);
void table_forget_module(struct table *table, uint32_t module);
