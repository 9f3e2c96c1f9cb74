/* libgomp copies a task's data, so what we need at the task's start travels in an envelope around that data. */
#pragma once
#include <string.h>

#include "borrow/stack.h"
#include "gomp/gomp.h"
#include "record/task.h"

struct envelope {
  /* libgomp finds here what it takes for the data's first words: it stores a detach event or a taskloop's bounds
   * in them, and reads a taskloop's reductions from the third. */
  uintptr_t first_words[3];
  body_function *body;
  uint64_t handle; /* the task's; or its taskloop's id, with the site of the tasks */
  uint32_t data_offset;
  uint32_t stored_words;
};

/* The program's own arguments, which lie just before an envelope on the side stack. */
struct original {
  copy_function *copy;
  void *data;
};

/* The first arguments of GOMP_task and GOMP_taskloop. */
enum { TASK_BODY, TASK_DATA, TASK_COPY, TASK_SIZE, TASK_ALIGNMENT };

HOT_INLINE void restore_words(const struct envelope *envelope, void *data) {
  for (uint32_t i = 0; UNLIKELY(i < envelope->stored_words); i++) {
    memcpy((char *)data + i * sizeof(uintptr_t), &envelope->first_words[i], sizeof(uintptr_t));
  }
}

/* Where the program brings a function to copy the data, only that function may touch it. */
static inline void copy_envelope(void *to, void *from) {
  struct original original = ((const struct original *)from)[-1];
  struct envelope *envelope = memcpy(to, from, sizeof *envelope);
  /* A detach event is stored before the copy, and is the copy function's to place. */
  if (!(envelope->handle & TASK_OF_TASKLOOP)) {
    restore_words(envelope, original.data);
    envelope->stored_words = 0;
  }
  original.copy((char *)to + envelope->data_offset, original.data);
}

/* Puts the envelope into the call's arguments, and answers how much of the side stack's room it took. Without memory it
 * answers 0: the arguments stay the program's own, and the task's run is not recorded. */
HOT_INLINE size_t envelope_wrap(uintptr_t arguments[], body_function *run, struct envelope envelope) {
  struct original original = {(copy_function *)arguments[TASK_COPY], (void *)arguments[TASK_DATA]};
  uintptr_t size = arguments[TASK_SIZE], alignment = larger(arguments[TASK_ALIGNMENT], sizeof(uintptr_t));
  envelope.body = (body_function *)arguments[TASK_BODY];
  envelope.data_offset = (uint32_t)((sizeof envelope + alignment - 1) & -alignment);
  envelope.stored_words = (uint32_t)smaller(envelope.stored_words, size / sizeof(uintptr_t));
  size_t taken = sizeof original + alignment + envelope.data_offset + (original.copy ? 0 : size);
  char *room = side_stack_room(taken);
  if (UNLIKELY(!room)) return 0;
  char *block = (char *)(((uintptr_t)room + sizeof original + alignment - 1) & -alignment);
  ((struct original *)block)[-1] = original;
  *(struct envelope *)block = envelope;
  if (!original.copy && size > 0) memcpy(block + envelope.data_offset, original.data, size);
  arguments[TASK_BODY] = (uintptr_t)run;
  arguments[TASK_DATA] = (uintptr_t)block;
  arguments[TASK_COPY] = original.copy ? (uintptr_t)copy_envelope : 0;
  arguments[TASK_SIZE] = size + envelope.data_offset;
  arguments[TASK_ALIGNMENT] = alignment;
  return taken;
}

/* libgomp runs an undeferred task on the very block that it was given. If that was not kept, the task's first child
 * will take its room, so the task gets the program's own data, as it would without us. */
HOT_INLINE void *envelope_open(const struct envelope *envelope) {
  bool is_unkept = (uintptr_t)envelope - (uintptr_t)side_stack.top < (uintptr_t)(side_stack.end - side_stack.top);
  void *data = is_unkept ? ((const struct original *)envelope)[-1].data : (char *)envelope + envelope->data_offset;
  restore_words(envelope, data);
  return data;
}
