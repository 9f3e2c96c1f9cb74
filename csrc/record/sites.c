#include "record/sites.h"

#include "borrow/guard.h"
#include "process/modules.h"
#include "spool/messages.h"
#include "spool/notes.h"

enum { MAX_SITES = 1 << DP_SITE_BITS, KEPT_FOR_OVERFLOW = 512, NO_MODULE = 0 };

struct table *site_table;
uint64_t site_keys[MAX_SITES + 1];
THREAD_LOCAL uint32_t expected_site;

/* Goes on counting in a forked child, so that the handles it inherited name no site of its own. */
static uint32_t last_site;
static const void *addresses[MAX_SITES];
static uint8_t roles[MAX_SITES], models[MAX_SITES];
static uint32_t originals[MAX_SITES];

static void drop_stale_keys(void) {
  for (uint32_t site = 1, found; site <= last_site; site++) {
    if (site_keys[site] && !table_find(site_table, site_keys[site], &found)) PUBLISH(site_keys[site], 0);
  }
}

/* Another library may be loaded where that module was. */
static void forget_module(uint32_t module) {
  table_forget_module(site_table, module);
  if (site_table) drop_stale_keys();
}

bool sites_start(void) {
  on_cited_module_unloaded = forget_module;
  site_table = NULL;
  if (!table_make_room(&site_table)) return false;
  drop_stale_keys();
  return true;
}

static bool has_room(void) { return last_site + 1 < MAX_SITES && table_make_room(&site_table); }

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
  models[id] = site->model;
  return module ? module->id : NO_MODULE;
}

uint32_t site_add(uint64_t key, const struct site *site) {
  LOCKED;
  uint32_t id;
  if (table_find(LOAD(site_table), key, &id)) return id;
  bool placeless = site->role == DP_ADDRESS_NONE && !site->parent && !site->name && !site->file && !site->attributes;
  if (last_site >= MAX_SITES - KEPT_FOR_OVERFLOW && !placeless) {
    remark("too_many_sites", "constructs past the first %d places are counted without a location", last_site);
    return site_get(&(struct site){.kind = site->kind, .model = site->model, .role = DP_ADDRESS_NONE});
  }
  if (!has_room()) return 0;
  id = last_site + 1;
  PUBLISH(last_site, id);
  table_add(site_table, (struct table_entry){key, id, describe(id, site)});
  PUBLISH(site_keys[id], key);
  return id;
}

uint32_t site_add_number(uint64_t key, uint32_t number) {
  if (last_site >= MAX_SITES - KEPT_FOR_OVERFLOW || !has_room()) return number;
  if (!number) PUBLISH(last_site, number = last_site + 1);
  table_add(site_table, (struct table_entry){key, number, NO_MODULE});
  return number;
}

uint32_t site_add_copy(uint64_t key, uint32_t original) {
  uint32_t copy = site_add_number(key, 0);
  if (copy) originals[copy] = original;
  return copy;
}

uint32_t site_original(uint32_t site) { return originals[site] ? originals[site] : site; }

uint32_t site_get(const struct site *site) { return control_is_paused() ? 0 : site_get_despite_pause(site); }

uint32_t site_get_despite_pause(const struct site *site) {
  uint64_t place = hash_pair((uintptr_t)site->address, (uint64_t)site->parent << 32 | (uint32_t)site->line);
  uint64_t variant =
      hash_pair(hash_text(site->name) + site->model, hash_text(site->file) + hash_text(site->attributes));
  uint64_t key = site_key(site->kind, place, variant);
  uint32_t id;
  return table_find(LOAD(site_table), key, &id) ? id : site_add(key, site);
}

const void *site_address(uint32_t site, enum dp_address_role *role) {
  *role = roles[site_original(site)];
  return addresses[site_original(site)];
}

enum dp_model site_model(uint32_t site) { return models[site_original(site)]; }

bool site_exists(uint32_t site) { return site != 0 && site <= LOAD(last_site); }
