/* A hook redirects a module's import of one function. The import then points at a stub, which notes the call and
 * jumps on, so the callee sees the program's own arguments and return address. */
#pragma once

#define MAX_BINDINGS 2048
#define STUB_SIZE 16
/* The assembler reads these structs by offset. */
#define BINDING_SIZE 64
#define BINDING_ROUTE 16
#define BINDING_DESTINATION 24
#define BINDING_TARGET 32
#define CALL_REGISTERS 16

#ifndef __ASSEMBLER__
#include "record/call.h"

/* What hooks call in the libgomp, or its plugin, that they stand before. Any function may be NULL. */
struct runtime {
  uintptr_t base;
  int (*thread_number)(void);
  int (*team_size)(void);
  void **(*openacc_thread)(void);
  void (*queue_callback)(void *queue, void (*function)(void *), void *data);
  unsigned plugin_version;
  bool is_plain_libgomp; /* it has no OMPT, so the hooks do the recording */
};

/* An argument that is only passed on. */
typedef uintptr_t word;

/* Runs before the callee, and may change the arguments in registers. Answers another callee, or NULL. */
typedef void *before_function(struct call *call);

enum hook_scope {
  FOR_LIBGOMP, /* `before` and `wrapper` apply only where the runtime has no OMPT to report the same */
  FOR_ANY,
};

struct hook {
  const char *pattern; /* of the import's name, for name_matches */
  unsigned kind;
  unsigned traits;
  void (*wrapper)(void); /* called in the callee's place, with its signature */
  before_function *before;
  enum hook_scope scope;
};

struct binding {
  struct entry_point entry;
  void (*route)(void);
  void *destination; /* the wrapper, or else the target */
  void *target;      /* what the module would have called */
  before_function *before;
  const struct runtime *runtime;
  uint64_t used;
};

extern THREAD_LOCAL const struct binding *unnoted_binding;

/* A wrapper reads its binding before it does anything else. */
HOT_INLINE const struct binding *noted_binding(void) { return (const struct binding *)last_call.origin.entry; }
static inline const struct binding *binding_of(const struct call *call) {
  return (const struct binding *)call->origin.entry;
}
#define CALL_TARGET(binding, wrapper, ...) ((__typeof__(&(wrapper)))(binding)->target)(__VA_ARGS__)
#define WRAP(function) (void (*)(void))(function)

/* A pattern may have choices, as in "lock{,_}", and may end with a star. */
bool name_matches(const char *pattern, const char *name);
/* The first row that matches, in a table that ends with an empty one; or NULL. */
const struct hook *hook_for(const struct hook *table, const char *name);
/* The stub to call in place of `target`; or `target` itself, when there are no more. */
void *binding_stub(const struct hook *hook, const char *name, void *target, const struct runtime *runtime, bool active);
bool is_stub(const void *address);
/* Whether the program has called an entry point that has one of these traits. */
bool bindings_used(unsigned traits);
/* Whether it has begun an OpenMP construct that only OMPT can report. */
bool bindings_left_to_ompt(void);
#endif
