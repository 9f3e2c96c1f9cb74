/* Copies the arrays in which a rank keeps its peers, communicators and waiting threads. */
#include <stdlib.h>

#include "base/io.h"
#include "seal/sealer.h"

enum { LARGEST_ARRAY = 4 << 20 };

bool mpi_records_copy(struct sealer *sealer, int64_t type, int64_t offset, int64_t size) {
  if (size <= 0 || size > LARGEST_ARRAY) return false;
  char *records = malloc((size_t)size);
  sealer->failed |= !records;
  bool is_whole = records && read_all(sealer->file, records, (size_t)size, (uint64_t)offset);
  if (is_whole) {
    while (size > 0 && !records[size - 1]) size--;
    SQL(sealer, "INSERT OR REPLACE INTO mpi_records VALUES (?, ?, ?, ?)", sql_integer(sealer->id), sql_integer(offset),
        sql_integer(type), {DP_BLOB, size, 0, records});
  }
  free(records);
  return is_whole;
}
