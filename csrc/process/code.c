#include "process/code.h"

#include <string.h>

enum { MAX_MODULES = 4096, MAX_TRIES = 1000 };

/* By address. The version is odd while they change. */
static struct code codes[MAX_MODULES];
static size_t count;
static uint64_t version;

static size_t first_ending_after(uintptr_t address) {
  size_t low = 0, high = LOAD(count);
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (codes[middle].end <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void replace(size_t first, size_t end, const struct code *code) {
  size_t rest = first + (code != NULL);
  __atomic_fetch_add(&version, 1, __ATOMIC_SEQ_CST);
  memmove(&codes[rest], &codes[end], (count - end) * sizeof *codes);
  if (code) codes[first] = *code;
  PUBLISH(count, rest + count - end);
  __atomic_fetch_add(&version, 1, __ATOMIC_SEQ_CST);
}

/* What it overlaps has been unloaded. */
void code_add(const struct code *code) {
  size_t first = first_ending_after(code->start), end = first;
  while (end < count && codes[end].start < code->end) end++;
  if (count < MAX_MODULES) replace(first, end, code);
}

void code_remove(uint32_t module) {
  for (size_t i = 0; i < count; i++) {
    if (codes[i].module == module) replace(i, i + 1, NULL);
  }
}

/* The writer may be the very code that a handler has interrupted, so waiting for it has an end. */
struct code code_at(uintptr_t address) {
  for (int tries = 0; tries < MAX_TRIES; tries++) {
    uint64_t seen = LOAD(version);
    size_t index = first_ending_after(address);
    struct code found = index < LOAD(count) ? codes[index] : (struct code){0};
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (seen % 2 || seen != LOAD(version)) continue;
    if (address - found.start < found.end - found.start) return found;
    break;
  }
  return (struct code){.owner = DP_OF_NO_MODULE};
}
