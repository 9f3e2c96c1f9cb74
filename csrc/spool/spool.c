#include "spool/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/clock.h"
#include "spool/messages.h"
#include "spool/paths.h"

enum { CACHE_LINE = 64, MIN_PAGE_SIZE = 4096 };

struct spool spool;

struct mapping {
  char *start;
  size_t size;
  uint64_t offset;
  struct mapping *next;
};

static struct mapping *mappings;
static uint64_t file_end;
static ino_t file_number;
static bool closed, calibrating;

static uint64_t page_size(void) { return (uint64_t)sysconf(_SC_PAGESIZE); }

uint64_t spool_reserve(uint64_t size, uint64_t alignment) {
  uint64_t end = LOAD(file_end), start;
  do start = round_up(end, alignment);
  while (!__atomic_compare_exchange_n(&file_end, &end, start + size, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
  return start;
}

/* The disk space is taken first: a store into a hole on a full disk would raise SIGBUS. */
char *spool_map_range(int file, uint64_t offset, size_t size) {
  int error = posix_fallocate(file, (off_t)offset, (off_t)size);
  if (error) errno = error;
  return error ? NULL : kernel_map(size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
}

/* And lists it, for a forked child. */
static bool map_file(int file, struct mapping *wanted) {
  struct mapping *kept = memory_take(sizeof *kept);
  char *start = kept ? spool_map_range(file, wanted->offset, wanted->size) : NULL;
  if (!start) {
    if (!kept) errno = ENOMEM;
    memory_give_back(kept);
    return false;
  }
  wanted->start = start;
  *kept = (struct mapping){start, wanted->size, wanted->offset, mappings};
  mappings = kept;
  return true;
}

/* It gets its name once its header is whole, so that neither a reader nor a kill finds half of one. */
static bool write_header(void *identity) {
  static char unfinished[PATH_MAX + 8];
  snprintf(unfinished, sizeof unfinished, "%s.new", spool.path);
  int file = file_open(unfinished, O_RDWR | O_CREAT | O_EXCL);
  if (file < 0) return false;
  struct stat status;
  struct mapping header = {.size = file_end = page_size()};
  bool mapped =
      fstat(file, &status) == 0 && write_all(file, identity, sizeof *spool.process, 0) && map_file(file, &header);
  file_close(file);
  if (mapped && kernel_rename(unfinished, spool.path)) {
    file_number = status.st_ino;
    spool.process = (struct dp_process *)header.start;
    return true;
  }
  int error = errno;
  unlink(unfinished);
  errno = error;
  return false;
}

static bool create_file(const struct dp_process *identity) { return files_apart(write_header, (void *)identity); }

bool spool_create(const struct dp_process *identity) { return spool_place(identity, create_file); }

/* The kernel knows where a mapped file is now. */
bool spool_find(void) {
  LOCKED;
  static char link[96], moved[PATH_MAX];
  if (access(spool.path, F_OK) == 0) return true;
  uintptr_t start = (uintptr_t)spool.process;
  snprintf(link, sizeof link, "/proc/%ld/map_files/%lx-%lx", syscall(SYS_gettid), start, start + page_size());
  ssize_t length = readlink(link, moved, sizeof moved - 1);
  moved[length > 0 ? length : 0] = '\0';
  struct stat status;
  if (!kernel_stat(moved, &status) || status.st_ino != file_number) return false;
  spool_follow(moved);
  return true;
}

int spool_open(void) {
  int file = file_open(spool.path, O_RDWR);
  return file < 0 && errno == ENOENT && spool_find() ? file_open(spool.path, O_RDWR) : file;
}

/* A mapped chunk's content starts one cache line in. */
static size_t mapped_size(size_t size) { return round_up(CACHE_LINE + size, page_size()); }

static bool map_more(void *wanted) {
  int file = spool_open();
  if (file < 0) return false;
  bool mapped = map_file(file, wanted);
  file_close(file);
  return mapped;
}

static void *begin_chunk(char *content, enum dp_chunk_type type, size_t size) {
  struct dp_chunk *chunk = (struct dp_chunk *)content - 1;
  chunk->type = type;
  chunk->size = (uint32_t)size;
  chunk->check = chunk_check(chunk);
  PUBLISH(chunk->magic, DP_CHUNK_MAGIC);
  ADD_SHARED(spool.process->chunks, 1);
  return content;
}

static void *map_chunk(enum dp_chunk_type type, size_t size, uint64_t *offset) {
  struct mapping wanted = {.size = mapped_size(size)};
  wanted.offset = spool_reserve(wanted.size, page_size());
  if (!files_apart(map_more, &wanted)) {
    uint64_t end = wanted.offset + wanted.size;
    __atomic_compare_exchange_n(&file_end, &end, wanted.offset, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return NULL;
  }
  *offset = wanted.offset + CACHE_LINE;
  return begin_chunk(wanted.start + CACHE_LINE, type, wanted.size - CACHE_LINE);
}

void *spool_try_map(enum dp_chunk_type type, size_t size) {
  LOCKED;
  return closed ? NULL : map_chunk(type, size, &(uint64_t){0});
}

void *spool_map(enum dp_chunk_type type, size_t size, uint64_t *offset) {
  LOCKED;
  void *chunk = closed ? NULL : map_chunk(type, size, offset);
  if (chunk || closed) return chunk;
  int error = errno;
  fail(WARNING_STORAGE, "some events are lost: cannot extend %s: %m", spool.path);
  remark("totals_lost", "counts and times leave out threads or constructs that found no room: %s", strerror(error));
  return NULL;
}

void *spool_last_resort(size_t *size) {
  size_t start = round_up(sizeof *spool.process + sizeof(struct dp_chunk), CACHE_LINE);
  return begin_chunk((char *)spool.process + start, DP_CHUNK_NOTES, *size = MIN_PAGE_SIZE - start);
}

void spool_unmap(void *memory, size_t size) {
  GUARDED;
  kernel_advise((char *)memory - CACHE_LINE, mapped_size(size), MADV_DONTNEED);
}

void spool_calibrate(void) {
  GUARDED;
  if (__atomic_test_and_set(&calibrating, __ATOMIC_ACQUIRE)) return;
  struct dp_process *process = spool.process;
  uint64_t next = 1 - process->latest_index;
  process->latest[next] = clock_sample();
  PUBLISH(process->latest_index, next);
  __atomic_clear(&calibrating, __ATOMIC_RELEASE);
}

void spool_close(void) { PUBLISH(closed, true); }
bool spool_is_closed(void) { return LOAD(closed); }

static void make_private(const struct mapping *mapping, bool keeps_content) {
  void *fresh = kernel_map_zeros(mapping->size);
  if (!fresh) return;
  if (keeps_content) memcpy(fresh, mapping->start, mapping->size);
  syscall(SYS_mremap, fresh, mapping->size, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->start);
}

void spool_forget_in_child(bool is_being_written) {
  while (mappings) {
    struct mapping *mapping = mappings;
    mappings = mapping->next;
    make_private(mapping, is_being_written);
    memory_give_back(mapping);
  }
  spool.process = NULL;
  closed = calibrating = false;
}
