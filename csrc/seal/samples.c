/* Copies a chunk of samples. */
#include "seal/sealer.h"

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
  SQL(sealer, "INSERT INTO samples VALUES (NULL, ?, ?, ?, ?, ?)", sql_integer(sealer->id), sql_count(first),
      sql_count(last), sql_count(count), {DP_BLOB, (int64_t)(count * sizeof *samples), 0, samples});
  return whole;
}
