/* Turns Arrow's columns into SQLite's records. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "export/arrow_abi.h"
#include "export/btree.h"

/* SQLite's serial types. 1 to 6 are integers of growing size. */
enum { SERIAL_NULL = 0, SERIAL_REAL = 7, SERIAL_ZERO = 8, SERIAL_TEXT = 13 };
enum { MAX_COLUMNS = 256, HEADER_ROOM = (MAX_COLUMNS + 1) * MAX_VARINT };

struct column {
  const uint8_t *validity;
  const void *values;
  const char *characters;
  int64_t offset;
  char type;
};

/* A record's body is written at HEADER_ROOM, and its header is then put before that. */
struct record {
  uint8_t *bytes;
  size_t room;
};

static bool reserve(struct record *record, size_t size) {
  if (size <= record->room) return true;
  uint8_t *more = realloc(record->bytes, 2 * size);
  if (more) *record = (struct record){more, 2 * size};
  return more != NULL;
}

/* Writes eight bytes, of which `size` count. */
static size_t put_big_endian(uint8_t *at, uint64_t number, size_t size) {
  memcpy(at, &(uint64_t){htobe64(number << (64 - 8 * size))}, sizeof number);
  return size;
}

static bool add_row(struct btree *tree, const struct column *columns, size_t count, int64_t row,
                    struct record *record) {
  static const uint8_t serials[] = {1, 2, 3, 4, 5, 5, 6, 6}, sizes[] = {0, 1, 2, 3, 4, 6, 8};
  uint8_t header[HEADER_ROOM];
  size_t types = 0, end = HEADER_ROOM;
  for (const struct column *column = columns; column < columns + count; column++) {
    uint64_t at = (uint64_t)(row + column->offset);
    if (column->validity && !(column->validity[at / 8] >> at % 8 & 1)) {
      header[types++] = SERIAL_NULL;
    } else if (column->type == 'T') {
      const int32_t *bounds = (const int32_t *)column->values + at;
      size_t size = (size_t)(bounds[1] - bounds[0]);
      if (!reserve(record, end + size + count * sizeof(uint64_t))) return false;
      if (size) memcpy(record->bytes + end, column->characters + bounds[0], size);
      end += size;
      types += put_varint(header + types, SERIAL_TEXT + 2 * size);
    } else {
      uint64_t bits = ((const uint64_t *)column->values)[at];
      uint8_t serial = column->type == 'R' ? SERIAL_REAL
                       : bits <= 1         ? SERIAL_ZERO + bits
                                           : serials[(63 - __builtin_clrsbll((int64_t)bits)) / 8];
      header[types++] = serial;
      if (serial < SERIAL_ZERO) end += put_big_endian(record->bytes + end, bits, sizes[smaller(serial, 6)]);
    }
  }
  size_t header_size = types + (types < 127 ? 1 : 2); /* it counts itself */
  uint8_t *start = record->bytes + HEADER_ROOM - header_size;
  memcpy(start + put_varint(start, header_size), header, types);
  btree_add(tree, start, header_size + end - HEADER_ROOM);
  return true;
}

static void add_rows(struct btree *tree, const struct arrow_array *batch, const char *types) {
  struct column columns[MAX_COLUMNS];
  size_t count = strlen(types);
  if (count > MAX_COLUMNS || (int64_t)count != batch->child_count) {
    tree->error = EINVAL;
    return;
  }
  for (size_t i = 0; i < count; i++) {
    const struct arrow_array *child = batch->children[i];
    columns[i] = (struct column){
        child->null_count ? child->buffers[ARROW_VALIDITY] : NULL, child->buffers[ARROW_VALUES],
        types[i] == 'T' ? child->buffers[ARROW_CHARACTERS] : NULL, batch->offset + child->offset, types[i]};
  }
  struct record record = {0};
  if (!reserve(&record, HEADER_ROOM + count * sizeof(uint64_t))) tree->error = ENOMEM;
  for (int64_t row = 0; row < batch->length && !tree->error; row++) {
    if (!add_row(tree, columns, count, row, &record)) tree->error = ENOMEM;
  }
  free(record.bytes);
}

/* Adds the stream's next batch. `types` has a letter for each column: Integer or Real of 64 bits, or Text.
 * Answers how many rows it had, or -1 when the stream or the file can take no more. `failure` is the stream's. */
EXPORT int64_t dualprof_table_add(struct btree *tree, struct arrow_stream *stream, const char *types,
                                  const char **failure) {
  struct arrow_array batch = {0};
  if (tree->error) return -1;
  if (stream->get_next(stream, &batch) != 0) {
    const char *cause = stream->get_last_error(stream);
    *failure = cause ? cause : "the query failed";
    return -1;
  }
  if (!batch.release) return -1;
  int64_t rows = batch.length;
  add_rows(tree, &batch, types);
  batch.release(&batch);
  return rows;
}
