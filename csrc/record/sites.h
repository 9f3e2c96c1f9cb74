/* A site is one construct at one place. It is described once, in a note, and events carry its number. */
#pragma once
#include "base/hash.h"
#include "record/control.h"

struct site {
  enum dp_kind kind;
  enum dp_model model;
  enum dp_address_role role;
  const void *address;
  uint32_t parent; /* if not 0, the site whose location this one shares */
  int line;
  const char *name;
  const char *file;
  const char *function;
  const char *callee;     /* the runtime's entry point */
  const char *attributes; /* a JSON object */
};

struct site_entry {
  uint64_t key; /* 0: free */
  uint32_t site;
  uint32_t module;
};

/* Only ever added to or replaced whole, so threads read it without a lock and share no written line. */
struct site_table {
  uint64_t mask;
  struct site_entry entries[];
};

extern struct site_table *site_table;

HOT_INLINE uint64_t site_key(unsigned kind, uint64_t place, uint64_t variant) {
  return hash_pair(place + ((uint64_t)kind << 56), variant) | UINT64_C(1) << 63;
}

/* False if the key is new. While paused every key gives site 0. */
HOT_INLINE bool site_find(uint64_t key, uint32_t *site) {
  *site = 0;
  if (UNLIKELY(control_is_paused())) return true;
  const struct site_table *table = LOAD(site_table);
  for (uint64_t i = key;; i++) {
    const struct site_entry *entry = &table->entries[i & table->mask];
    uint64_t found = LOAD(entry->key);
    if (LIKELY(found == key)) {
      *site = entry->site;
      return true;
    }
    if (found == 0) return false;
  }
}

COLD uint32_t site_add(uint64_t key, const struct site *site);
/* Lets the key find this number; or with 0 a new one that no site will get, if any is left. Needs the lock. */
uint32_t site_add_number(uint64_t key, uint32_t number);
/* For less frequent events: makes the key from all of the description. */
uint32_t site_get(const struct site *site);

/* The site of a construct that is part of another, and shares its location. `name` is NULL or lives for ever. */
HOT_INLINE uint32_t site_under(uint32_t parent, enum dp_kind kind, const char *name) {
  uint64_t key = site_key(kind, parent, (uintptr_t)name);
  uint32_t site = 0;
  if (UNLIKELY(!parent) || LIKELY(site_find(key, &site))) return site;
  return site_add(key, &(struct site){.kind = kind, .role = DP_ADDRESS_NONE, .parent = parent, .name = name});
}

/* The address that a site was made from, or NULL. */
const void *site_address(uint32_t site, enum dp_address_role *role);
bool site_exists(uint32_t site);

bool sites_start(void);
