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

HOT_INLINE struct place place_of_last_call(const struct thread *thread) {
  const struct entry_point *entry = last_call.origin.entry;
  if (entry->traits & (ENTRY_BODY_FIRST | ENTRY_BODY_SECOND)) {
    uintptr_t body = last_call.registers[entry->traits & ENTRY_BODY_FIRST ? 0 : 1];
    return (struct place){(const void *)body, DP_ADDRESS_ENTRY, NULL, entry->name};
  }
  const void *ident = entry->traits & ENTRY_IDENT ? (const void *)last_call.registers[0] : NULL;
  const void *address = last_call.origin.return_address;
  if (UNLIKELY(in_runtime(address))) return place_after_tail_call(thread, ident, entry->name);
  return (struct place){address, DP_ADDRESS_RETURN, ident, entry->name};
}

HOT_INLINE uint64_t place_key(struct place place, unsigned kind, uint64_t variant) {
  uint64_t source = place.ident ? (uintptr_t)place.ident : (uintptr_t)place.callee;
  /* GCC folds equal bodies into one, and only the calls then tell their constructs apart. */
  if (place.role == DP_ADDRESS_ENTRY) source += (uintptr_t)last_call.origin.return_address << 8;
  return site_key(kind, (uintptr_t)place.address, source + (variant << 16) + (variant >> 48));
}

/* Completes `site` from the place, and adds it. */
COLD uint32_t place_add_site(uint64_t key, const struct place *place, struct site site);
/* The same for a plain site. It takes the place in pieces, which the hot path then keeps in registers. */
COLD uint32_t place_add_plain_site(uint64_t key, const void *address, enum dp_address_role role, const void *ident,
                                   const char *callee, enum dp_kind kind, enum dp_model model, const char *name);

/* `name` is NULL or lives for ever: its address is part of the key. */
HOT_INLINE uint32_t place_site(struct place place, enum dp_kind kind, enum dp_model model, const char *name) {
  uint64_t key = place_key(place, kind, (uintptr_t)name + model);
  uint32_t site;
  if (UNLIKELY(!site_find(key, &site))) {
    site = place_add_plain_site(key, place.address, place.role, place.ident, place.callee, kind, model, name);
  }
  return has_callers(kind, place.role) ? site_for_caller(site, kind) : site;
}

/* Records an `error` directive; answers whether fields may follow. The message ends at its length, or at a NUL. */
bool place_note_error(struct thread *thread, struct place place, const char *message, size_t length);

/* Around the last call, if that waits for another iteration of a loop with `ordered depend`. */
void iteration_wait_begin(void);
void iteration_wait_end(void);

/* "type 42", for a value from a newer runtime; lives for ever. */
const char *unknown_type_name(int value);
