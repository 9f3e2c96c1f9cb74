/* The little of Arrow's C data interface that reading flat columns needs. */
#pragma once
#include <stdint.h>

enum { ARROW_VALIDITY = 0, ARROW_VALUES = 1, ARROW_CHARACTERS = 2 }; /* of a text, the values are 32-bit offsets */

struct arrow_array {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t buffer_count;
  int64_t child_count;
  const void **buffers;
  struct arrow_array **children;
  struct arrow_array *dictionary;
  void (*release)(struct arrow_array *); /* NULL at the stream's end */
  void *private_data;
};

struct arrow_stream {
  void *get_schema;
  int (*get_next)(struct arrow_stream *, struct arrow_array *);
  const char *(*get_last_error)(struct arrow_stream *);
};
