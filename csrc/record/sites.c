#include "record/sites.h"

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "process/modules.h"
#include "spool/messages.h"
#include "spool/notes.h"

enum { FIRST_CAPACITY = 1024, MAX_SITES = 1 << DP_SITE_BITS, KEPT_FOR_OVERFLOW = 512, NO_MODULE = 0 };

struct site_table *site_table;

static uint64_t entry_count;
/* Goes on counting in a forked child, so that the handles it inherited name no site of its own. */
static uint32_t last_site;
static const void *addresses[MAX_SITES];
static uint8_t roles[MAX_SITES];

static void insert(struct site_table *table, struct site_entry entry) {
  uint64_t i = entry.key;
  while (table->entries[i & table->mask].key) i++;
  struct site_entry *place = &table->entries[i & table->mask];
  place->site = entry.site;
  place->module = entry.module;
  PUBLISH(place->key, entry.key);
}

/* The old table is never freed, because a thread may still be reading it; doubling bounds the waste. */
static bool replace_table(uint64_t capacity, const struct site_table *old) {
  struct site_table *table = memory_take(sizeof *table + capacity * sizeof table->entries[0]);
  if (!table) return false;
  table->mask = capacity - 1;
  entry_count = 0;
  for (uint64_t i = 0; old && i <= old->mask; i++) {
    if (old->entries[i].key >> 63) {
      insert(table, old->entries[i]);
      entry_count++;
    }
  }
  PUBLISH(site_table, table);
  return true;
}

/* Another library may be loaded where that module was. */
static void forget_module(uint32_t module) {
  enum { TOMBSTONE = 1 }; /* not free, and equal to no key */
  for (uint64_t i = 0; site_table && i <= site_table->mask; i++) {
    struct site_entry *entry = &site_table->entries[i];
    if (entry->key && entry->module == module) PUBLISH(entry->key, TOMBSTONE);
  }
}

bool sites_start(void) {
  on_cited_module_unloaded = forget_module;
  return replace_table(FIRST_CAPACITY, NULL);
}

static bool has_room(void) {
  return last_site + 1 < MAX_SITES &&
         (2 * entry_count <= site_table->mask || replace_table(2 * (site_table->mask + 1), site_table));
}

static uint32_t describe(uint32_t id, const struct site *site) {
  const struct module *module = site->role == DP_ADDRESS_NONE ? NULL : module_to_cite(site->address);
  int64_t numbers[] = {id,
                       site->kind,
                       site->model,
                       module ? site->role : DP_ADDRESS_NONE,
                       module ? module->id : NO_MODULE,
                       module ? (int64_t)((uintptr_t)site->address - module->image.base) : 0,
                       site->parent,
                       site->line};
  const char *texts[] = {site->name, site->file, site->function, site->callee, site->attributes};
  note_write(DP_NOTE_SITE, numbers, COUNT_OF(numbers), texts, COUNT_OF(texts));
  addresses[id] = site->address;
  roles[id] = site->role;
  return module ? module->id : NO_MODULE;
}

uint32_t site_add(uint64_t key, const struct site *site) {
  LOCKED;
  uint32_t id;
  if (site_find(key, &id)) return id;
  bool placeless = site->role == DP_ADDRESS_NONE && !site->parent && !site->name && !site->file && !site->attributes;
  if (last_site >= MAX_SITES - KEPT_FOR_OVERFLOW && !placeless) {
    remark("too_many_sites", "constructs past the first %d places are counted without a location", last_site);
    return site_get(&(struct site){.kind = site->kind, .model = site->model, .role = DP_ADDRESS_NONE});
  }
  if (!has_room()) return 0;
  id = last_site + 1;
  PUBLISH(last_site, id);
  insert(site_table, (struct site_entry){key, id, describe(id, site)});
  entry_count++;
  return id;
}

uint32_t site_add_number(uint64_t key, uint32_t number) {
  if (last_site >= MAX_SITES - KEPT_FOR_OVERFLOW || !has_room()) return number;
  if (!number) PUBLISH(last_site, number = last_site + 1);
  insert(site_table, (struct site_entry){key, number, NO_MODULE});
  entry_count++;
  return number;
}

uint32_t site_get(const struct site *site) {
  uint64_t place = hash_pair((uintptr_t)site->address, (uint64_t)site->parent << 32 | (uint32_t)site->line);
  uint64_t variant =
      hash_pair(hash_text(site->name) + site->model, hash_text(site->file) + hash_text(site->attributes));
  uint64_t key = site_key(site->kind, place, variant);
  uint32_t id;
  return site_find(key, &id) ? id : site_add(key, site);
}

const void *site_address(uint32_t site, enum dp_address_role *role) {
  *role = roles[site];
  return addresses[site];
}

bool site_exists(uint32_t site) { return site != 0 && site <= LOAD(last_site); }
