/* Finds where in the program a construct is, from the call that began it. */
#pragma once
#include "process/modules.h"
#include "record/callers.h"
#include "record/sites.h"
#include "record/writer.h"

struct place {
  const void *address;
  enum dp_address_role role;
  const void *ident;
  const char *callee;
};

/* For a call whose return address is not the program's: the last act of an outlined body. */
struct place place_after_tail_call(const struct thread *thread, const void *ident, const char *callee);

/* Right unless it was a tail call. */
HOT_INLINE struct place place_of_plain_call(void) {
  const struct entry_point *entry = last_call.origin.entry;
  if (entry->traits & (ENTRY_BODY_FIRST | ENTRY_BODY_SECOND)) {
    uintptr_t body = last_call.registers[entry->traits & ENTRY_BODY_FIRST ? 0 : 1];
    return (struct place){(const void *)body, DP_ADDRESS_ENTRY, NULL, entry->name};
  }
  const void *ident = entry->traits & ENTRY_IDENT ? (const void *)last_call.registers[0] : NULL;
  return (struct place){last_call.origin.return_address, DP_ADDRESS_RETURN, ident, entry->name};
}

HOT_INLINE struct place place_of_last_call(const struct thread *thread) {
  struct place place = place_of_plain_call();
  bool is_tail_call = place.role == DP_ADDRESS_RETURN && in_runtime(place.address);
  return UNLIKELY(is_tail_call) ? place_after_tail_call(thread, place.ident, place.callee) : place;
}

HOT_INLINE uint64_t place_key(struct place place, unsigned kind, uint64_t variant) {
  uint64_t source = place.ident ? (uintptr_t)place.ident : (uintptr_t)place.callee;
  /* GCC folds equal bodies into one, and only the calls then tell their constructs apart. */
  if (place.role == DP_ADDRESS_ENTRY) source += (uintptr_t)last_call.origin.return_address << 8;
  return site_key(kind, (uintptr_t)place.address, source + (variant << 16) + (variant >> 48));
}

/* Completes `site` from the place, and adds it. */
COLD uint32_t place_add_site(uint64_t key, const struct place *place, struct site site);

/* `name` is NULL or lives for ever: its address is part of the key. */
uint32_t place_site(struct place place, enum dp_kind kind, enum dp_model model, const char *name);

/* A site that is not yet told apart by its callers. */
struct plain_site {
  uint32_t number;
  enum dp_address_role role;
};

COLD struct plain_site site_of_new_or_tail_call(const struct thread *thread, enum dp_kind kind, const char *name);

/* The OpenMP site at the last call's place. No site has a tail call's return address, so one that is found is right. */
HOT_INLINE uint32_t site_of_call(const struct thread *thread, enum dp_kind kind, const char *name) {
  struct place place = place_of_plain_call();
  struct plain_site site = {.role = place.role};
  if (UNLIKELY(!site_find_in_turn(place_key(place, kind, (uintptr_t)name + DP_OPENMP), &site.number))) {
    site = site_of_new_or_tail_call(thread, kind, name);
  }
  return has_callers(kind, site.role) ? site_for_caller(thread, site.number, kind) : site.number;
}

/* Records an `error` directive; answers whether fields may follow. The message ends at its length, or at a NUL. */
bool place_note_error(struct thread *thread, struct place place, const char *message, size_t length);

/* Around the last call, if that waits for another iteration of a loop with `ordered depend`. */
void iteration_wait_begin(void);
void iteration_wait_end(void);

/* "type 42", for a value from a newer runtime; lives for ever. */
COLD const char *unknown_type_name(int value);
