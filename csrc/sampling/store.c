#include "sampling/store.h"

#include <string.h>

#include "record/frames.h"
#include "record/recording.h"
#include "spool/messages.h"
#include "spool/settings.h"
#include "spool/spool.h"

enum {
  SMALLEST_CHUNK = 4 << 10,
  LARGEST_CHUNK = 256 << 10,
  CHUNK_HEAD = 64,
  CHUNKS_IN_WHAT_IS_LEFT = 256,
  HALVINGS = 16
};

uint64_t periods_per_sample;

static uint64_t spent;
static bool is_exhausted;

bool stores_start(void) {
  periods_per_sample = 1;
  spent = 0;
  is_exhausted = false;
  return settings_sample_budget() >= SMALLEST_CHUNK;
}

bool store_has_room(const struct sample_store *store) {
  return store->chunk ? store->used < store->capacity : store->used < EARLY_SAMPLES && !spool.process;
}

static uint64_t budget_left(void) {
  uint64_t budget = settings_sample_budget(), used = smaller(budget, spent + frames_size());
  if (2 * used > budget) {
    PUBLISH(periods_per_sample, UINT64_C(2) << (2 * used - budget) / (budget / HALVINGS));
    remark("samples_thinned", "samples were taken less and less often, to keep within the size budget");
  }
  return budget - used;
}

static bool begin_chunk(struct sample_store *store) {
  uint32_t early = store->chunk ? 0 : store->used;
  uint64_t left = budget_left(), size = SMALLEST_CHUNK;
  uint64_t wanted =
      smaller(smaller(4 * sizeof *store->chunk * store->capacity, LARGEST_CHUNK), left / CHUNKS_IN_WHAT_IS_LEFT);
  while (2 * size <= wanted || size <= CHUNK_HEAD + early * sizeof *store->chunk) size *= 2;
  struct dp_sample *chunk = size <= left && !is_exhausted ? spool_try_map(DP_CHUNK_SAMPLES, size - CHUNK_HEAD) : NULL;
  is_exhausted = !chunk;
  if (!chunk) {
    remark("samples_lost", "later samples are lost: %s",
           size <= left ? "the spool has no room" : "the size budget is used up");
    return false;
  }
  spent += size;
  if (store->chunk) spool_unmap(store->chunk, store->capacity * sizeof *chunk);
  store->chunk = memcpy(chunk, store->early, early * sizeof *chunk);
  store->used = early;
  store->capacity = (uint32_t)((size - CHUNK_HEAD) / sizeof *chunk);
  return true;
}

bool store_make_room(struct sample_store *store) {
  return store_has_room(store) || (recording_start() && begin_chunk(store));
}

void store_save_early(struct sample_store *store) {
  if (store->chunk || store->used == 0 || begin_chunk(store)) return;
  ADD_SHARED(spool.process->lost_samples, store->used);
  store->used = 0;
}

void store_put(struct sample_store *store, struct dp_sample sample) {
  struct dp_sample *place = (store->chunk ? store->chunk : store->early) + store->used++;
  uint64_t tick = sample.tick;
  sample.check = -sample_sum(&sample);
  sample.tick = 0;
  *place = sample;
  PUBLISH(place->tick, tick);
}

void store_count_lost(void) {
  if (recording_is_on()) ADD_SHARED(spool.process->lost_samples, 1);
}
