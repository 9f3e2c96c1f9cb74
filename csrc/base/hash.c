#include "base/hash.h"

#include <string.h>

enum { LANES = 4 };

uint64_t hash_bytes(const void *start, size_t size) {
  const char *next = start;
  uint64_t hash = size;
  if (size >= sizeof(uint64_t[2 * LANES])) {
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    uint64_t words[2 * LANES];
    for (; size >= sizeof words; next += sizeof words, size -= sizeof words) {
      memcpy(words, next, sizeof words);
      for (size_t i = 0; i < LANES; i++) lanes[i] += hash_pair(words[2 * i] + i, words[2 * i + 1] ^ lanes[i]);
    }
    for (size_t i = 0; i < LANES; i++) hash = hash_pair(hash, lanes[i]);
  }
  uint64_t word = 0;
  for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
    memcpy(&word, next, sizeof word);
    hash = hash_pair(hash, word);
  }
  for (word = 0; size > 0; size--) word = word << 8 | (uint8_t)*next++;
  return hash_pair(hash, word);
}

uint64_t hash_text(const char *text) { return text ? hash_bytes(text, strlen(text)) : 0; }
