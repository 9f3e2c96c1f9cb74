/* The thread's latest call into a runtime. The hooks write it; the adapters read what their callbacks leave out. */
#pragma once
#include "base/base.h"

#if defined(__x86_64__)
enum { REGISTER_ARGUMENTS = 6 };
#else
enum { REGISTER_ARGUMENTS = 8 };
#endif

enum entry_trait {
  ENTRY_IDENT = 1,       /* its first argument is clang's source location */
  ENTRY_BODY_FIRST = 2,  /* its first argument is the outlined body */
  ENTRY_BODY_SECOND = 4, /* its second is */
  ENTRY_OPENACC = 8,
  ENTRY_DEVICE_API = 16, /* may use a device outside any construct */
  ENTRY_KERNEL_MAPS = 32,
  ENTRY_DATA_MAPS = 64,
  ENTRY_UNNOTED = 128,    /* called within a runtime or a signal handler, so it leaves the program's call standing */
  ENTRY_TARGET = 256,     /* a construct of libomptarget */
  ENTRY_UNKNOWN = 512,    /* of a newer runtime: it is left alone, with a note */
  ENTRY_OF_CHUNKS = 1024, /* too frequent to hook, unless the detail of loops is wanted */
  ENTRY_FIRST_PRIVATE_TRAIT = 2048,
  ENTRY_PASSES_BINDING = 1 << 30, /* it is not noted; its wrapper gets the binding as a sixth argument */
};

struct entry_point {
  const char *name;
  unsigned kind; /* of the construct that it begins, or 0 */
  unsigned traits;
};

struct call_origin {
  const struct entry_point *entry;
  const void *return_address;
};

struct call {
  struct call_origin origin;
  uintptr_t registers[REGISTER_ARGUMENTS];
  const uintptr_t *stack; /* only while the call lasts */
};

extern THREAD_LOCAL struct call last_call;

static inline uintptr_t call_argument(const struct call *call, size_t index) {
  return index < REGISTER_ARGUMENTS ? call->registers[index] : call->stack[index - REGISTER_ARGUMENTS];
}

static inline bool last_call_has(enum entry_trait trait) {
  return last_call.origin.entry && last_call.origin.entry->traits & trait;
}

/* What each side has seen of the runtimes, so that silence can be explained and nothing is counted twice. */
struct sightings {
  bool ompt_active; /* some tool has the slot */
  bool ompt_is_ours;
  bool ompt_finalized;
  bool target_reported;
  bool gcc_plugin_hooked;
};

extern struct sightings sightings;
