/* What the parts of the sealer share. A spool may be damaged or still changing: trust none of its numbers. */
#pragma once
#include <string.h>

#include "base/base.h"

/* A copy of one slot and its arrays. */
struct snapshot {
  struct dp_slot slot;
  struct dp_frame *frames;
  struct dp_totals *totals;
  uint64_t *words; /* with room to end every frame */
  struct snapshot *next;
};

struct list {
  void *items;
  size_t count;
};

struct sealer {
  const struct dp_database *database;
  int file;
  int flags;
  bool failed;
  int64_t version; /* of the trace; an older one stays so, and its own release still reads it */
  struct dp_process process;
  double ns_per_tick;
  int64_t id; /* the process's row */
  struct snapshot *snapshots;
  uint64_t end_tick;
  uint64_t timeline_events;
  uint64_t damaged_chunks;
  bool has_open_spans;
  struct list enclosures;
  struct list wanted_symbols;
  struct list module_files;
};

void list_add(struct sealer *sealer, struct list *list, const void *item, size_t size);
#define LIST_ADD(sealer, list, ...) list_add(sealer, &(list), &__VA_ARGS__, sizeof(__VA_ARGS__))

static inline struct dp_value sql_integer(int64_t number) { return (struct dp_value){DP_INTEGER, number, 0, NULL}; }
static inline struct dp_value sql_count(uint64_t number) {
  return sql_integer((int64_t)smaller(number, INT64_MAX >> 8));
}
static inline struct dp_value sql_real(double number) { return (struct dp_value){DP_REAL, 0, number, NULL}; }
static inline struct dp_value sql_null(void) { return (struct dp_value){DP_NULL, 0, 0, NULL}; }
static inline struct dp_value sql_text(const char *text) {
  return *text ? (struct dp_value){DP_TEXT, (int64_t)strlen(text), 0, text} : sql_null();
}

/* Answers the first column of the first row. After one failure it does nothing. */
int64_t sql_run(struct sealer *sealer, const char *sql, const struct dp_value *values, size_t count);
#define SQL(sealer, sql, ...) \
  sql_run(sealer, sql, (const struct dp_value[]){__VA_ARGS__}, COUNT_OF(((const struct dp_value[]){__VA_ARGS__})))

struct dp_value sql_duration(const struct sealer *sealer, double ticks);
/* Nanoseconds since the process started. */
struct dp_value sql_time(const struct sealer *sealer, uint64_t tick);

/* Begins the transaction; answers a dp_seal_result. */
int schema_begin(struct sealer *sealer);

static inline bool is_chunk(const struct dp_chunk *chunk) {
  return chunk->magic == DP_CHUNK_MAGIC && chunk->check == chunk_check(chunk) && chunk->size % sizeof(uint64_t) == 0;
}

typedef void chunk_visitor(struct sealer *sealer, const struct dp_chunk *chunk, uint64_t content_offset);
/* Answers how many it found. */
uint64_t chunks_visit(struct sealer *sealer, chunk_visitor *visit);
/* Copies a block or a chunk of notes. */
void chunk_copy(struct sealer *sealer, const struct dp_chunk *chunk, uint64_t content_offset);
void block_insert(struct sealer *sealer, const struct dp_block *block, const uint64_t *words);

/* Changes the content. False if any sample is damaged. */
bool samples_copy(struct sealer *sealer, struct dp_sample *samples, size_t bytes);

/* False if the array is not all there. */
bool mpi_records_copy(struct sealer *sealer, int64_t type, int64_t offset, int64_t size);

void slot_snapshot(struct sealer *sealer, const struct dp_chunk *chunk, uint64_t content_offset);
/* Whether the snapshots hold this block, or were taken before it. */
bool slots_supersede(const struct sealer *sealer, const struct dp_block *block);
void slots_add_enclosure(struct sealer *sealer, const int64_t numbers[3]);
/* Closes what was open, and stores the stacks, the last blocks and the totals. */
void slots_store(struct sealer *sealer);
void slots_free(struct sealer *sealer);

#define SYMBOL_SQL "INSERT OR REPLACE INTO facts VALUES (?, 'symbol.' || ?, ?)"
void symbols_add_module(struct sealer *sealer, int64_t id, int64_t mtime_ns, const char *path);
/* For a site; or with site 0, for a frame. */
void symbols_want(struct sealer *sealer, int64_t site, int64_t role, int64_t module, uint64_t offset);
/* Also frees what the two above kept. */
void symbols_store(struct sealer *sealer);
