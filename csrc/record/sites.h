/* A site is one construct at one place. It is described once, in a note, and events carry its number. */
#pragma once
#include "base/hash.h"
#include "record/control.h"
#include "record/table.h"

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

extern struct table *site_table;
/* By site, the key that it was added with, while the table has that; else 0. */
extern uint64_t site_keys[];
extern THREAD_LOCAL uint32_t expected_site;

HOT_INLINE uint64_t site_key(unsigned kind, uint64_t place, uint64_t variant) {
  return hash_pair(place + ((uint64_t)kind << 56), variant) | KEY_MARK;
}

/* False if the key is new. While paused every key gives site 0. */
HOT_INLINE bool site_find(uint64_t key, uint32_t *site) {
  *site = 0;
  if (UNLIKELY(control_is_paused())) return true;
  return table_find(LOAD(site_table), key, site);
}

/* The same for a call of the program. Sites are numbered as they first run, and mostly run in that order again; with
 * thousands of them, each look into the table would miss the cache. */
HOT_INLINE bool site_find_in_turn(uint64_t key, uint32_t *site) {
  *site = expected_site;
  if ((LOAD(site_keys[*site]) != key || UNLIKELY(control_is_paused())) && UNLIKELY(!site_find(key, site))) return false;
  expected_site = *site + 1;
  return true;
}

COLD uint32_t site_add(uint64_t key, const struct site *site);
/* Lets the key find this number; or with 0 a new one that no site will get, if any is left. Needs the lock. */
uint32_t site_add_number(uint64_t key, uint32_t number);
/* The same for a new number that stands for the same construct as `original`. Answers 0 if none is left. */
uint32_t site_add_copy(uint64_t key, uint32_t original);
/* The site that this one is a copy of, or itself. */
uint32_t site_original(uint32_t site);
/* For less frequent events: makes the key from all of the description. */
uint32_t site_get(const struct site *site);
/* For news of what happened earlier. */
uint32_t site_get_despite_pause(const struct site *site);

/* The site of a construct that is part of another, and shares its location. `name` is NULL or lives for ever. */
HOT_INLINE uint32_t site_under(uint32_t parent, enum dp_kind kind, const char *name) {
  uint64_t key = site_key(kind, parent, (uintptr_t)name);
  uint32_t site = 0;
  if (UNLIKELY(!parent) || LIKELY(site_find(key, &site))) return site;
  return site_add(key, &(struct site){.kind = kind, .role = DP_ADDRESS_NONE, .parent = parent, .name = name});
}

/* The address that a site was made from, or NULL. */
const void *site_address(uint32_t site, enum dp_address_role *role);
enum dp_model site_model(uint32_t site);
bool site_exists(uint32_t site);

bool sites_start(void);
