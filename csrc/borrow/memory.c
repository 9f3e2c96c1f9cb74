#include "borrow/memory.h"

#include <string.h>

#include "base/kernel.h"
#include "borrow/guard.h"

/* Sizes are powers of two. Small pieces are cut from slabs and kept for reuse; a large one is a mapping. */
enum { MIN_SHIFT = 5, MAX_SHIFT = 14, SLAB_SIZE = 64 << 10 };

struct piece {
  size_t size; /* with this header */
  struct piece *next_free;
};

static struct piece *free_pieces[MAX_SHIFT + 1];
static char *slab;
static size_t slab_left;

static unsigned shift_for(size_t size) { return (unsigned)larger(MIN_SHIFT, 64 - __builtin_clzll(size - 1)); }

static struct piece *take_small(unsigned shift) {
  size_t size = (size_t)1 << shift;
  struct piece *piece = free_pieces[shift];
  if (piece) {
    free_pieces[shift] = piece->next_free;
    return memset(piece, 0, size);
  }
  if (slab_left < size) {
    slab = kernel_map_zeros(SLAB_SIZE);
    slab_left = slab ? SLAB_SIZE : 0;
  }
  return slab ? (struct piece *)(slab + (slab_left -= size)) : NULL;
}

void *memory_take(size_t size) {
  LOCKED;
  size += sizeof(struct piece);
  struct piece *piece = shift_for(size) > MAX_SHIFT ? kernel_map_zeros(size) : take_small(shift_for(size));
  if (!piece) return NULL;
  piece->size = size;
  return piece + 1;
}

void memory_give_back(void *memory) {
  if (!memory) return;
  LOCKED;
  struct piece *piece = (struct piece *)memory - 1;
  unsigned shift = shift_for(piece->size);
  if (shift > MAX_SHIFT) {
    kernel_unmap(piece, piece->size);
  } else {
    piece->next_free = free_pieces[shift];
    free_pieces[shift] = piece;
  }
}

char *memory_copy_text(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = memory_take(size);
  return copy ? memcpy(copy, text, size) : NULL;
}
