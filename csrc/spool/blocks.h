/* Saves full blocks in the spool. The kernel takes writes to one file in turn, so a busy thread maps a part of the file
 * that is its alone, and copies its blocks there without a system call. */
#pragma once
#include "base/base.h"

enum { EXTENT_SIZE = 2 << 20 }; /* a huge page */

/* Starts zeroed. */
struct block_extent {
  char *start;
  size_t used;
};

/* `credit` is how much the thread may still write; a new extent must fit in it. False if the disk is full. After any
 * other failure only this block is lost, and the next may find its way. */
bool block_save(const struct dp_block *block, const uint64_t *words, struct block_extent *extent, uint64_t credit);
