/* Copies a chunk of samples. */
#include <stdlib.h>
#include <string.h>

#include "seal/packing.h"
#include "seal/sealer.h"

/* The tick, and the 32-bit words between it and the check. */
enum { FIELDS = 1 + (offsetof(struct dp_sample, check) - offsetof(struct dp_sample, frame)) / sizeof(uint32_t) };

/* A sample becomes fields, so that it is packed as a block is. A last word makes the sum of those stored 0. */
static size_t pack(const struct dp_sample *samples, size_t count, uint64_t *words, uint64_t *packed) {
  for (size_t i = 0; i < count; i++) {
    uint32_t parts[FIELDS - 1];
    memcpy(parts, (const char *)&samples[i] + offsetof(struct dp_sample, frame), sizeof parts);
    for (size_t field = 0; field < FIELDS; field++) {
      uint64_t value = field ? parts[field - 1] : samples[i].tick - (i ? samples[i - 1].tick : 0);
      words[i * FIELDS + field] = value << DP_VALUE_SHIFT | (DP_FIRST_FIELD + field);
    }
  }
  size_t size = dualprof_pack(words, count * FIELDS, packed);
  packed[size] = -sum_words(packed, size * sizeof *packed);
  return (size + 1) * sizeof *packed;
}

static void insert(struct sealer *sealer, const struct dp_sample *samples, size_t count, uint64_t first,
                   uint64_t last) {
  struct dp_value records = {DP_BLOB, (int64_t)(count * sizeof *samples), 0, samples};
  size_t length = count * FIELDS, room = length + packing_room(length) + 1;
  uint64_t *words = sealer->version >= FIRST_PACKING_SAMPLES ? malloc(room * sizeof *words) : NULL;
  size_t size = words ? pack(samples, count, words, words + length) : SIZE_MAX;
  if (size < count * sizeof *samples) records = (struct dp_value){DP_BLOB, (int64_t)size, 0, words + length};
  SQL(sealer, "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?)", sql_integer(sealer->id), sql_count(first),
      sql_count(last), sql_count(count), records);
  free(words);
}

bool samples_copy(struct sealer *sealer, struct dp_sample *samples, size_t bytes) {
  const uint64_t start = sealer->process.start.tick, longest_run = UINT64_C(1) << 56;
  uint64_t first = UINT64_MAX, last = 0;
  size_t count = 0;
  bool whole = true;
  for (size_t i = 0; i < bytes / sizeof *samples && samples[i].tick; i++) {
    struct dp_sample sample = samples[i];
    sample.tick -= start;
    bool is_sound = sample_sum(&sample) == 0 && sample.tick < longest_run;
    whole &= is_sound;
    if (!is_sound) continue;
    first = smaller(first, sample.tick);
    last = larger(last, sample.tick);
    samples[count++] = sample;
  }
  if (count == 0) return whole;
  /* A run that was killed went on at least until then. */
  if (!sealer->process.exit_tick) sealer->end_tick = larger(sealer->end_tick, start + last);
  if (!(sealer->flags & DP_SEAL_WITHOUT_TIMELINE)) insert(sealer, samples, count, first, last);
  return whole;
}
