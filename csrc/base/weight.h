/* A thread's weight is its part of the wall clock. The spool keeps weights and weighted times as floating-point
 * numbers, but the program may trap on any rounding, or test for it. So these work on the bits, and give only whole
 * numbers, whose sums are exact. */
#pragma once
#include "base/base.h"

enum { FRACTION_BITS = 23, WEIGHT_ONE = 127 << FRACTION_BITS };

union weight_bits {
  float weight;
  uint32_t bits;
};

HOT_INLINE uint64_t significand_of(uint32_t bits) { return (bits & LOW_BITS(FRACTION_BITS)) | 1U << FRACTION_BITS; }

HOT_INLINE float weight_divided(float weight, uint32_t parts) {
  if (parts <= 1) return weight;
  uint32_t bits = (union weight_bits){weight}.bits;
  uint64_t quotient = (significand_of(bits) << 32) / parts;
  uint32_t excess = 63 - (uint32_t)__builtin_clzll(quotient) - FRACTION_BITS, exponent = bits >> FRACTION_BITS;
  exponent = exponent > 64 ? exponent + excess - 32 : exponent;
  return (union weight_bits){.bits = exponent << FRACTION_BITS | (quotient >> excess & LOW_BITS(FRACTION_BITS))}.weight;
}

/* `phase` is any reading of the clock. It decides the rounding, so that many short spans add up without a bias. */
HOT_INLINE double weighted(uint64_t ticks, float weight, uint64_t phase) {
  uint32_t bits = (union weight_bits){weight}.bits;
  if (bits != WEIGHT_ONE) {
    uint64_t significand = significand_of(bits);
    uint64_t shift = smaller(63, (WEIGHT_ONE >> FRACTION_BITS) + FRACTION_BITS - (bits >> FRACTION_BITS));
    ticks = (uint64_t)(((unsigned __int128)ticks * significand + (phase * significand & LOW_BITS(shift))) >> shift);
  }
  return (double)(int64_t)(ticks & LOW_BITS(52));
}
