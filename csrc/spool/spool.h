/* The process's file while it runs: mapped chunks that change in place, between the blocks of blocks.h. */
#pragma once
#include <limits.h>

#include "base/base.h"

struct spool {
  struct dp_process *process; /* mapped */
  char path[PATH_MAX];
  char trace_path[PATH_MAX];
  char parts_folder[PATH_MAX];
  char part_path[PATH_MAX]; /* beside the trace: the spool itself, or a link to it */
};

extern struct spool spool;

/* Warns and answers false if it cannot be made. */
bool spool_create(const struct dp_process *identity);
/* Whether the file is still there. If its folder was moved, the paths follow it. */
bool spool_find(void);
/* Zeroed memory that outlives a kill. Without room in the file it warns, and answers NULL. */
void *spool_map(enum dp_chunk_type type, size_t size, uint64_t *offset);
/* The same without a warning, for what no event needs. */
void *spool_try_map(enum dp_chunk_type type, size_t size);
/* Lets go of the memory; the file keeps the content. */
void spool_unmap(void *memory, size_t size);
/* Once only: a small chunk for notes in what is left of the header's page, which needs no more room. */
void *spool_last_resort(size_t *size);
/* Answers the offset of bytes that nobody else will write. */
uint64_t spool_reserve(uint64_t size, uint64_t alignment);
/* Only within files_apart. The second answers NULL, with errno, if it fails. */
int spool_open(void);
char *spool_map_range(int file, uint64_t offset, size_t size);
void spool_calibrate(void);
/* From now on the file does not grow. */
void spool_close(void);
bool spool_is_closed(void);
/* Plain memory takes the mappings' place. A fork in a signal handler may have interrupted the writer. */
void spool_forget_in_child(bool is_being_written);
