/* Where a thread's samples go: into memory until the process has a spool, then into chunks that outlive a kill. */
#pragma once
#include "base/base.h"

enum { EARLY_SAMPLES = 128 };

struct sample_store {
  struct dp_sample *chunk;
  uint32_t used;
  uint32_t capacity;
  struct dp_sample early[EARLY_SAMPLES];
};

/* How many periods a sample stands for. In the second half of the budget it doubles at even steps. */
extern uint64_t periods_per_sample;

/* Starts the budget, for a process or a forked child; false if it has no room for samples. */
bool stores_start(void);
bool store_has_room(const struct sample_store *store);
/* Needs the library's lock. Begins the recording, if the program has run this long without an event. */
bool store_make_room(struct sample_store *store);
/* Needs the lock too. Once there is a spool, moves early samples there. */
void store_save_early(struct sample_store *store);
void store_put(struct sample_store *store, struct dp_sample sample);
void store_count_lost(void);
