#include "spool/blocks.h"

#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "borrow/guard.h"
#include "spool/messages.h"
#include "spool/spool.h"

enum { POPULATE_WRITE = 23 }; /* older headers lack it */

/* The head is written last, so that a kill leaves a gap and not a damaged block. */
struct full_block {
  struct {
    struct dp_chunk chunk;
    struct dp_block block;
  } head;
  const uint64_t *words;
  size_t bytes;
};

static bool extents_failed;

/* As much again must stay free: for sealing, and for the program's own output. */
static bool leaves_room(int file, uint64_t spool_size) {
  struct statvfs disk;
  if (fstatvfs(file, &disk) != 0 || disk.f_blocks == 0 || disk.f_bavail * disk.f_frsize > spool_size) return true;
  errno = ENOSPC;
  return false;
}

/* Over a network each mapped page may cost a round trip. */
static bool is_local(int file) {
  enum { EXT4 = 0xef53, XFS = 0x58465342, TMPFS = 0x01021994, OVERLAY = 0x794c7630 };
  struct statfs disk;
  return fstatfs(file, &disk) == 0 &&
         (disk.f_type == EXT4 || disk.f_type == XFS || disk.f_type == TMPFS || disk.f_type == OVERLAY);
}

static char *map_new_extent(int file) {
  uint64_t offset = spool_reserve(EXTENT_SIZE, EXTENT_SIZE);
  if (!leaves_room(file, offset + UINT64_C(2) * EXTENT_SIZE)) return NULL;
  char *start = spool_map_range(file, offset, EXTENT_SIZE);
  if (!start) return NULL;
  kernel_advise(start, EXTENT_SIZE, MADV_DONTFORK);
  kernel_advise(start, EXTENT_SIZE, MADV_HUGEPAGE);
  kernel_advise(start, EXTENT_SIZE, POPULATE_WRITE);
  return start;
}

static bool begin_extent(void *context) {
  struct block_extent *extent = context;
  int file = spool_open();
  if (file < 0) return false;
  *extent = (struct block_extent){is_local(file) ? map_new_extent(file) : NULL};
  file_close(file);
  return extent->start != NULL;
}

static bool copy_to_extent(const struct full_block *full, struct block_extent *extent, uint64_t credit) {
  size_t size = sizeof full->head + full->bytes;
  if (extent->start && extent->used + size > EXTENT_SIZE) {
    kernel_unmap(extent->start, EXTENT_SIZE);
    extent->start = NULL;
  }
  /* A lone thread does better with plain writes: it shares the file with none, and needs no thread to open it. */
  bool is_wanted = !extent->start && credit >= EXTENT_SIZE && !is_only_thread();
  if (is_wanted && !LOAD(extents_failed) && !files_apart(begin_extent, extent)) PUBLISH(extents_failed, true);
  if (!extent->start) return false;
  struct dp_chunk *chunk = (struct dp_chunk *)(extent->start + extent->used);
  memcpy((char *)chunk + sizeof full->head, full->words, full->bytes);
  memcpy(&chunk->type, &full->head.chunk.type, sizeof full->head - sizeof chunk->magic);
  PUBLISH(chunk->magic, DP_CHUNK_MAGIC);
  extent->used += size;
  return true;
}

static bool append(void *context) {
  const struct full_block *full = context;
  size_t head = sizeof full->head;
  int file = spool_open();
  if (file < 0) return false;
  uint64_t start = spool_reserve(head + full->bytes, sizeof *full->words);
  bool written = leaves_room(file, start + 2 * full->bytes) &&
                 write_all(file, full->words, full->bytes, start + head) && write_all(file, &full->head, head, start);
  file_close(file);
  return written;
}

bool block_save(const struct dp_block *block, const uint64_t *words, struct block_extent *extent, uint64_t credit) {
  GUARDED;
  if (spool_is_closed()) return false;
  size_t bytes = block->words * sizeof *words;
  struct full_block full = {
      {{DP_CHUNK_MAGIC, DP_CHUNK_BLOCK, (uint32_t)(sizeof *block + bytes)}, *block}, words, bytes};
  full.head.chunk.check = chunk_check(&full.head.chunk);
  full.head.chunk.checksum = sum_words(block, sizeof *block) + sum_words(words, bytes);
  if (copy_to_extent(&full, extent, credit) || files_apart(append, &full)) {
    ADD_SHARED(spool.process->chunks, 1);
    return true;
  }
  if (spool_is_closed()) return false;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    fail(WARNING_STORAGE, "the timeline stops here, and only totals go on: cannot extend %s: %m", spool.path);
    return false;
  }
  ADD_SHARED(spool.process->chunks, 1); /* so that readers miss it */
  fail("timeline_gap", "the timeline has a gap, and the totals have none: cannot write to %s: %m", spool.path);
  return true;
}
