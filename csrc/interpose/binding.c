#include "interpose/binding.h"

#include <string.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/messages.h"

enum { MAX_RUNTIMES = 64 };

_Static_assert(sizeof(struct binding) == BINDING_SIZE, "stubs.S");
_Static_assert(offsetof(struct binding, route) == BINDING_ROUTE, "stubs.S");
_Static_assert(offsetof(struct binding, destination) == BINDING_DESTINATION, "stubs.S");
_Static_assert(offsetof(struct binding, target) == BINDING_TARGET, "taskloop.S");
_Static_assert(offsetof(struct call, registers) == CALL_REGISTERS, "stubs.S");

/* In stubs.S. The first route only fills last_call; the second calls hook_dispatch; the third passes the binding. */
extern const char hook_stubs[];
void hook_route_noting(void);
void hook_route_dispatching(void);
void hook_route_passing(void);
void *hook_dispatch(struct call *call);

__attribute__((used)) _Alignas(64) struct binding hook_bindings[MAX_BINDINGS];
THREAD_LOCAL const struct binding *unnoted_binding;

static size_t binding_count;

/* Word by word: vector registers may hold arguments, and would have to wait for the stores that made `call`. */
HOT_INLINE void note_call(const struct call *call) {
  typedef uintptr_t __attribute__((may_alias)) any_word;
#pragma GCC unroll 16
  for (size_t i = 0; i < sizeof *call / sizeof(any_word); i++) {
    ((any_word *)&last_call)[i] = ((const volatile any_word *)call)[i];
  }
}

__attribute__((used)) void *hook_dispatch(struct call *call) {
  struct binding *binding = (struct binding *)call->origin.entry;
  bool noted = !(binding->entry.traits & ENTRY_UNNOTED);
  if (UNLIKELY(!LOAD(binding->used))) {
    PUBLISH(binding->used, true);
    if (noted && !binding->before) PUBLISH(binding->route, hook_route_noting);
  }
  if (noted) note_call(call);
  void *other = binding->before ? binding->before(call) : NULL;
  if (!noted && binding->destination != binding->target) unnoted_binding = binding;
  return other ? other : binding->destination;
}

bool name_matches(const char *pattern, const char *name) {
  for (; *pattern != '{'; pattern++, name++) {
    if (*pattern == '*' || (!*pattern && !*name)) return true;
    if (*pattern != *name) return false;
  }
  const char *rest = strchr(pattern, '}') + 1;
  for (size_t length; ++pattern < rest; pattern += length) {
    length = strcspn(pattern, ",}");
    if (length && *pattern != *name) continue;
    if (strncmp(pattern, name, length) == 0 && name_matches(rest, name + length)) return true;
  }
  return false;
}

const struct hook *hook_for(const struct hook *table, const char *name) {
  while (table->pattern && !name_matches(table->pattern, name)) table++;
  return table->pattern ? table : NULL;
}

static bool is_same_runtime(const struct runtime *a, const struct runtime *b) {
  return a->base == b->base && a->thread_number == b->thread_number && a->queue_callback == b->queue_callback;
}

static const struct runtime *lasting_copy(const struct runtime *runtime) {
  static struct runtime runtimes[MAX_RUNTIMES];
  static size_t runtime_count;
  for (size_t i = 0; i < runtime_count; i++) {
    if (is_same_runtime(&runtimes[i], runtime)) return &runtimes[i];
  }
  if (runtime_count == MAX_RUNTIMES) return NULL;
  runtimes[runtime_count] = *runtime;
  return &runtimes[runtime_count++];
}

void *binding_stub(const struct hook *hook, const char *name, void *target, const struct runtime *runtime,
                   bool active) {
  LOCKED;
  struct binding fresh = {.entry = {name, hook->kind, hook->traits},
                          .route = hook->traits & ENTRY_PASSES_BINDING ? hook_route_passing : hook_route_dispatching,
                          .destination = active && hook->wrapper ? (void *)hook->wrapper : target,
                          .target = target,
                          .before = active ? hook->before : NULL,
                          .runtime = lasting_copy(runtime)};
  for (size_t i = 0; i < binding_count; i++) {
    const struct binding *known = &hook_bindings[i];
    if (known->target == target && known->runtime == fresh.runtime && known->destination == fresh.destination &&
        known->before == fresh.before && strcmp(known->entry.name, name) == 0) {
      return (void *)(hook_stubs + i * STUB_SIZE);
    }
  }
  if (binding_count == MAX_BINDINGS || !fresh.runtime || !(fresh.entry.name = memory_copy_text(name))) {
    warn("too_many_runtimes", "some constructs are not recorded: the program loaded too many copies of its runtime");
    return target;
  }
  hook_bindings[binding_count] = fresh;
  return (void *)(hook_stubs + binding_count++ * STUB_SIZE);
}

bool is_stub(const void *address) {
  return (uintptr_t)address - (uintptr_t)hook_stubs < (uintptr_t)MAX_BINDINGS * STUB_SIZE;
}

bool bindings_used(unsigned traits) {
  LOCKED;
  for (size_t i = 0; i < binding_count; i++) {
    if (LOAD(hook_bindings[i].used) && hook_bindings[i].entry.traits & traits) return true;
  }
  return false;
}

bool bindings_left_to_ompt(void) {
  LOCKED;
  for (const struct binding *binding = hook_bindings; binding < hook_bindings + binding_count; binding++) {
    bool is_unwrapped_region =
        binding->entry.kind == DP_PARALLEL && binding->destination == binding->target && !binding->before;
    if (LOAD(binding->used) && (is_unwrapped_region || binding->entry.traits & ENTRY_IDENT)) return true;
  }
  return false;
}
