/* Walks a spool's chunks, and copies its blocks, notes and samples. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "seal/packing.h"
#include "seal/sealer.h"

enum { LARGEST_COPIED_CHUNK = 4 << 20, MAX_NOTE_VALUES = 16 };

/* The next offset that holds a chunk's magic number, or the file's end. */
static uint64_t find_magic(int file, uint64_t offset, uint64_t end) {
  uint64_t words[1024];
  while (offset < end) {
    ssize_t size = pread(file, words, sizeof words, (off_t)offset);
    if (size < (ssize_t)sizeof *words) break;
    for (size_t i = 0; i < (size_t)size / sizeof *words; i++, offset += sizeof *words) {
      if (words[i] == DP_CHUNK_MAGIC) return offset;
    }
  }
  return end;
}

uint64_t chunks_visit(struct sealer *sealer, chunk_visitor *visit) {
  struct stat status;
  uint64_t end = fstat(sealer->file, &status) == 0 ? (uint64_t)status.st_size : 0;
  uint64_t offset = sizeof sealer->process, found = 0;
  struct dp_chunk chunk;
  while (!sealer->failed && read_all(sealer->file, &chunk, sizeof chunk, offset) && offset < end) {
    if (is_chunk(&chunk)) {
      visit(sealer, &chunk, offset + sizeof chunk);
      offset += sizeof chunk + chunk.size;
      found++;
    } else {
      offset = find_magic(sealer->file, offset + sizeof(uint64_t), end);
    }
  }
  return found;
}

void block_insert(struct sealer *sealer, const struct dp_block *block, const uint64_t *words) {
  if (block->words == 0 || sealer->flags & DP_SEAL_WITHOUT_TIMELINE) return;
  uint64_t fields = 0, start = sealer->process.start.tick;
  for (size_t i = 0; i < block->words; i++) fields += words[i] / DP_FIRST_FIELD & 1;
  sealer->timeline_events += block->words - fields;
  uint64_t *packed =
      sealer->version >= FIRST_PACKING_BLOCKS ? malloc(packing_room(block->words) * sizeof *packed) : NULL;
  size_t packed_count = packed ? dualprof_pack(words, block->words, packed) : SIZE_MAX;
  const uint64_t *stored = packed_count < block->words ? packed : words;
  size_t size = smaller(packed_count, block->words) * sizeof *stored;
  SQL(sealer, "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sql_integer(sealer->id),
      sql_integer(block->thread), sql_integer(block->sequence), sql_integer(block->tid), sql_integer(block->slot),
      sql_integer((int64_t)(block->start_tick - start)), sql_integer((int64_t)(block->end_tick - start)),
      sql_count(block->tasks_created), sql_integer(block->depth), sql_count(block->words - fields),
      sql_integer((int64_t)sum_words(stored, size)), {DP_BLOB, (int64_t)size, 0, stored});
  free(packed);
}

static bool copy_block(struct sealer *sealer, const struct dp_chunk *chunk, const void *content) {
  const struct dp_block *block = content;
  if (chunk->size < sizeof *block || chunk->size != sizeof *block + block->words * sizeof(uint64_t) ||
      sum_words(content, chunk->size) != chunk->checksum) {
    return false;
  }
  sealer->end_tick = larger(sealer->end_tick, block->end_tick);
  if (!slots_supersede(sealer, block)) block_insert(sealer, block, (const uint64_t *)(block + 1));
  return true;
}

static const struct {
  size_t numbers;
  size_t texts;
  const char *sql;
} note_layouts[] = {
    [DP_NOTE_FACT] = {0, 2, "INSERT OR REPLACE INTO facts VALUES (?, ifnull(?, ''), ?)"},
    [DP_NOTE_WARNING] = {0, 2, "INSERT OR REPLACE INTO warnings VALUES (?, ifnull(?, ''), ?)"},
    [DP_NOTE_MODULE] = {3, 2, "INSERT OR REPLACE INTO modules VALUES (?, ?, ?, ?, ?, ?)"},
    [DP_NOTE_SITE] = {8, 5, "INSERT OR REPLACE INTO sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"},
    [DP_NOTE_THREAD] = {3, 1, "INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?)"},
    [DP_NOTE_CLOCK] = {3, 0, "INSERT OR REPLACE INTO clocks VALUES (?, ?, ?, ?)"},
    [DP_NOTE_SYMBOL] = {1, 1, SYMBOL_SQL},
    [DP_NOTE_ENCLOSURE] = {3, 0, NULL},
    [DP_NOTE_MPI] = {3, 0, NULL},
    [DP_NOTE_FRAME] = {5, 0, "INSERT OR REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?)"},
    [DP_NOTE_CALLER] = {4, 0, "INSERT OR REPLACE INTO callers VALUES (?, ?, ?, ?, ?)"},
};

#define COPY_SITE_SQL                                                                                        \
  "INSERT OR REPLACE INTO sites SELECT ?1, ?2, kind, model, role, module, offset, parent, line, name, file," \
  " function, callee, attributes FROM sites WHERE process = ?1 AND id = ?3"

static bool copy_note(struct sealer *sealer, const struct dp_note *note) {
  if (note->checksum != sum_words(&note->size, note->size - sizeof note->checksum)) return false;
  if (note->type >= COUNT_OF(note_layouts) || note->type == 0) return true;
  if (note->numbers != note_layouts[note->type].numbers || note->texts != note_layouts[note->type].texts) return false;
  const int64_t *numbers = (const int64_t *)(note + 1);
  const char *text = (const char *)(numbers + note->numbers), *end = (const char *)note + note->size;
  if (text > end) return false;
  struct dp_value values[MAX_NOTE_VALUES] = {sql_integer(sealer->id)};
  size_t count = 1;
  for (size_t i = 0; i < note->numbers; i++) values[count++] = sql_integer(numbers[i]);
  for (size_t i = 0; i < note->texts; i++) {
    if (!memchr(text, '\0', (size_t)(end - text))) return false;
    values[count++] = sql_text(text);
    text += strlen(text) + 1;
  }
  if (note->type == DP_NOTE_CLOCK) values[3] = sql_time(sealer, (uint64_t)numbers[2]);
  if (note->type == DP_NOTE_MPI) return mpi_records_copy(sealer, numbers[0], numbers[1], numbers[2]);
  if (note->type == DP_NOTE_ENCLOSURE) slots_add_enclosure(sealer, numbers);
  if (note->type == DP_NOTE_MODULE) symbols_add_module(sealer, numbers[0], numbers[2], (const char *)(numbers + 3));
  if (note->type == DP_NOTE_SITE) symbols_want(sealer, numbers[0], numbers[3], numbers[4], (uint64_t)numbers[5]);
  if (note->type == DP_NOTE_FRAME) symbols_want(sealer, 0, DP_ADDRESS_ENTRY, numbers[3], (uint64_t)numbers[4]);
  if (note->type == DP_NOTE_CALLER && numbers[0] != numbers[1]) sql_run(sealer, COPY_SITE_SQL, values, 3);
  if (note_layouts[note->type].sql) sql_run(sealer, note_layouts[note->type].sql, values, count);
  return true;
}

/* Past a damaged note it tries each word as the start of the next. */
static bool copy_notes(struct sealer *sealer, const char *content, size_t size) {
  bool whole = true, lost = false;
  for (size_t at = 0; at + sizeof(struct dp_note) <= size;) {
    const struct dp_note *note = (const struct dp_note *)(content + at);
    bool plausible = note->size >= sizeof *note && note->size % sizeof(uint64_t) == 0 && note->size <= size - at;
    if (plausible && copy_note(sealer, note)) {
      whole &= !lost;
      at += note->size;
    } else {
      /* A size of 0 is the end, or a note whose writing was cut short. */
      whole &= lost || note->size == 0;
      lost = true;
      at += sizeof(uint64_t);
    }
  }
  return whole;
}

void chunk_copy(struct sealer *sealer, const struct dp_chunk *chunk, uint64_t content_offset) {
  bool is_block = chunk->type == DP_CHUNK_BLOCK, is_samples = chunk->type == DP_CHUNK_SAMPLES;
  /* Samples tell how long a killed process went on after its last event. */
  bool tells_end = is_samples && !sealer->process.exit_tick && !(sealer->flags & DP_SEAL_RUNNING);
  bool is_wanted =
      is_block || is_samples ? tells_end || !(sealer->flags & DP_SEAL_WITHOUT_TIMELINE) : chunk->type == DP_CHUNK_NOTES;
  if (!is_wanted) return;
  void *content = chunk->size <= LARGEST_COPIED_CHUNK ? malloc(chunk->size + 1) : NULL;
  sealer->failed |= !content && chunk->size <= LARGEST_COPIED_CHUNK;
  bool whole = content && read_all(sealer->file, content, chunk->size, content_offset) &&
               (is_block     ? copy_block(sealer, chunk, content)
                : is_samples ? samples_copy(sealer, content, chunk->size)
                             : copy_notes(sealer, content, chunk->size));
  sealer->damaged_chunks += !whole;
  free(content);
}
