/* Small things that every file uses. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dualprof_format.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Not `cold`: GCC then takes the code after such a call for cold too, and much of that is the hot path. */
#define COLD __attribute__((noinline))
#define HOT_INLINE static inline __attribute__((always_inline))
/* One event's whole way, as one function: all but what is COLD is inlined into it. */
#define HOT_PATH __attribute__((noinline, flatten))
#define EXPORT __attribute__((visibility("default")))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LOW_BITS(count) ((UINT64_C(1) << (count)) - 1)

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define PUBLISH(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)
#define ADD_SHARED(place, amount) __atomic_fetch_add(&(place), (amount), __ATOMIC_RELAXED)

static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }

/* Takes a cache line from other cores ahead of time. GCC's built-in only reads it, unless it is told the processor. */
HOT_INLINE void prefetch_to_write(const void *address) {
#if defined(__x86_64__)
  __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
  __builtin_prefetch(address, 1);
#endif
}

static inline uint64_t sum_words(const void *start, size_t bytes) {
  typedef uint64_t __attribute__((may_alias)) any_word;
  const any_word *words = start;
  uint64_t sum = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < bytes / sizeof *words; i++) sum += words[i];
  return sum;
}

static inline uint32_t sample_sum(const struct dp_sample *sample) {
  typedef uint32_t __attribute__((may_alias)) any_word;
  uint32_t sum = 0;
  for (const any_word *word = &sample->frame; word < (const any_word *)(sample + 1); word++) sum += *word;
  return sum;
}

/* Lets a reader that lost its place tell a chunk's header from data. */
static inline uint64_t chunk_check(const struct dp_chunk *chunk) {
  return ~((uint64_t)chunk->type << 32 | chunk->size) * UINT64_C(0x9e3779b97f4a7c15);
}
