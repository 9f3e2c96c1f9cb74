/* Codes a block's words in few bytes, without loss and without knowing any kind or field. See docs/format.md. */
#pragma once
#include "base/base.h"

/* Versions of the format. */
enum { FIRST_PACKING_BLOCKS = 2, FIRST_PACKING_SAMPLES = 3 };

/* The words of room that packing so many may need: one takes at most 12.5 bytes. */
static inline size_t packing_room(size_t count) { return 2 * count + 2; }

/* Answers how many words it wrote to `packed`. */
size_t dualprof_pack(const uint64_t *words, size_t count, uint64_t *packed);

/* Takes any input. False unless its `size` words are a packed block of `count`. */
EXPORT bool dualprof_unpack(const uint64_t *packed, size_t size, uint64_t *words, size_t count);
