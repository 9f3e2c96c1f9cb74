/* The callbacks of Kokkos's tool interface. They are not exported: they would take the place of a real tool's own. */
#pragma once
#include "base/base.h"

/* Each end follows its begin. */
enum kokkos_event {
  BEGIN_FOR,
  END_FOR,
  BEGIN_REDUCE,
  END_REDUCE,
  BEGIN_SCAN,
  END_SCAN,
  PUSH_REGION,
  POP_REGION,
  REQUEST_SETTINGS,
  KOKKOS_EVENTS
};

struct kokkos_callback {
  const char *name;   /* under which Kokkos looks for it in a tool's library */
  const char *setter; /* the symbol of the function that registers it */
  void (*function)(void);
};

extern const struct kokkos_callback kokkos_callbacks[KOKKOS_EVENTS];
/* The user's tool's, to which ours pass each event on; or NULL. */
extern void *kokkos_next[KOKKOS_EVENTS];
