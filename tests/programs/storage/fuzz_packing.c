/* Usage: fuzz_packing CASES
 * Packs and unpacks random blocks, then unpacks them damaged. Every buffer has its exact size, for the sanitizer.
 * Prints a hash of all that it packed, and how many of the damaged blocks were refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "seal/packing.h"

static uint64_t below(uint64_t limit) {
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state % limit;
}

static uint64_t of_any_length(void) { return below(UINT64_MAX) >> below(64); }

/* Noise, or an earlier word: as it was, or with another number, detail or site. */
static uint64_t next_word(const uint64_t *words, size_t count, size_t period, uint64_t noise) {
  static const int shifts[] = {DP_DELTA_SHIFT, DP_DELTA_SHIFT, DP_DETAIL_SHIFT, DP_SITE_SHIFT};
  if (count < period || below(100) < noise) return below(2) ? of_any_length() : ~of_any_length();
  uint64_t earlier = words[count - period], way = below(2 * COUNT_OF(shifts));
  return way < COUNT_OF(shifts) ? earlier + (of_any_length() % 4096 << shifts[way]) : earlier;
}

static bool unpack_copy(const uint64_t *packed, size_t size, uint64_t *words, size_t count) {
  uint64_t *copy = memcpy(malloc(size * sizeof *copy), packed, size * sizeof *copy);
  bool accepted = dualprof_unpack(copy, size, words, count);
  free(copy);
  return accepted;
}

static bool unpack_damaged(uint64_t *packed, size_t size, size_t count) {
  uint64_t way = below(4);
  if (way == 0) size = below(size);
  if (way == 1) count = below(16 * size + 8);
  for (size_t i = 1; way == 2 && i < size; i++) packed[i] = below(UINT64_MAX);
  if (way == 3) packed[below(size)] ^= of_any_length();
  packed[0] = DP_PACKED | (uint64_t)count << DP_VALUE_SHIFT;
  uint64_t *words = malloc(count * sizeof *words);
  bool accepted = unpack_copy(packed, size, words, count);
  free(words);
  return accepted;
}

int main(int argc, char **argv) {
  uint64_t hash = 0, refused = 0;
  for (long cases = argc == 2 ? strtol(argv[1], NULL, 10) : 0; cases > 0; cases--) {
    size_t count = 1 + below(below(50) ? 200 : 20000), period = 1 + below(20), noise = below(4) ? below(10) : 100;
    uint64_t *words = malloc(count * sizeof *words), *again = malloc(count * sizeof *again);
    uint64_t *packed = malloc(packing_room(count) * sizeof *packed);
    for (size_t i = 0; i < count; i++) words[i] = next_word(words, i, period, noise);
    size_t size = dualprof_pack(words, count, packed);
    if (!unpack_copy(packed, size, again, count) || memcmp(words, again, count * sizeof *words) != 0) abort();
    for (size_t i = 0; i < size; i++) hash = hash * 31 + packed[i];
    refused += !unpack_damaged(packed, size, count);
    free(words);
    free(again);
    free(packed);
  }
  printf("%llx %llu\n", (unsigned long long)hash, (unsigned long long)refused);
  return 0;
}
