/* A fast hash for site keys and transferred data. Nothing here needs to resist an adversary. */
#pragma once
#include "base/base.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
  unsigned __int128 product =
      (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd1b54a32d192ed03));
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *start, size_t size);
uint64_t hash_text(const char *text); /* 0 for NULL */
