#include "record/table.h"

#include "borrow/memory.h"

enum { FIRST_CAPACITY = 1024 };

void table_add(struct table *table, struct table_entry entry) {
  uint64_t i = entry.key;
  while (table->entries[i & table->mask].key) i++;
  struct table_entry *place = &table->entries[i & table->mask];
  place->number = entry.number;
  place->module = entry.module;
  PUBLISH(place->key, entry.key);
  table->count++;
}

/* The old table is never freed, because a thread may still be reading it; doubling bounds the waste. */
bool table_make_room(struct table **table) {
  const struct table *old = *table;
  if (old && 2 * old->count <= old->mask) return true;
  uint64_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
  struct table *fresh = memory_take(sizeof *fresh + capacity * sizeof fresh->entries[0]);
  if (!fresh) return false;
  fresh->mask = capacity - 1;
  for (uint64_t i = 0; old && i <= old->mask; i++) {
    if (old->entries[i].key & KEY_MARK) table_add(fresh, old->entries[i]);
  }
  PUBLISH(*table, fresh);
  return true;
}

void table_forget_module(struct table *table, uint32_t module) {
  enum { TOMBSTONE = 1 }; /* not free, and equal to no key */
  for (uint64_t i = 0; table && i <= table->mask; i++) {
    struct table_entry *entry = &table->entries[i];
    if (entry->key && entry->module == module) PUBLISH(entry->key, TOMBSTONE);
  }
}
