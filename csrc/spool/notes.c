#include "spool/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/spool.h"

enum { CHUNK_SIZE = (64 << 10) - 64, LONGEST_TEXT = 4096, MAX_LASTING = 256 };

struct chunk {
  char *start;
  size_t size;
  size_t used;
};

/* The second is for the warning that there is no room, which must not need any. */
static struct chunk ordinary, last_resort;
static bool is_mapping; /* which may warn, and so come back here */

static struct delayed {
  struct delayed *next;
  struct dp_note note;
} *first_delayed, *last_delayed;

/* Facts and warnings hold for forked children too. */
static struct dp_note *lasting[MAX_LASTING];
static size_t lasting_count;

static bool is_lasting(const struct dp_note *note) {
  return note->type == DP_NOTE_FACT || note->type == DP_NOTE_WARNING;
}

static bool put(struct chunk *chunk, const struct dp_note *note) {
  if (chunk->used + note->size > chunk->size) return false;
  struct dp_note *place = (struct dp_note *)(chunk->start + chunk->used);
  memcpy(place + 1, note + 1, note->size - sizeof *note);
  *place = (struct dp_note){note->checksum, 0, note->type, note->numbers, note->texts};
  PUBLISH(place->size, note->size);
  chunk->used += note->size;
  return true;
}

static bool begin_chunk(void) {
  if (is_mapping) return false;
  is_mapping = true;
  uint64_t offset;
  char *fresh = spool_map(DP_CHUNK_NOTES, CHUNK_SIZE, &offset);
  is_mapping = false;
  if (!fresh) return false;
  if (ordinary.start) spool_unmap(ordinary.start, CHUNK_SIZE);
  ordinary = (struct chunk){fresh, CHUNK_SIZE, 0};
  return true;
}

static bool store(const struct dp_note *note) {
  return put(&ordinary, note) || (begin_chunk() && put(&ordinary, note));
}

void notes_store_delayed(void) {
  LOCKED;
  if (is_mapping || !spool.process) return;
  while (first_delayed && store(&first_delayed->note)) {
    struct delayed *stored = first_delayed;
    first_delayed = stored->next;
    memory_give_back(stored);
  }
}

/* A note that finds no room waits for it, behind those before it. */
static void append(const struct dp_note *note) {
  if (!spool.process && is_lasting(note)) return;
  notes_store_delayed();
  if (spool.process && !first_delayed && store(note)) return;
  if (note->type == DP_NOTE_WARNING) {
    if (!last_resort.start) last_resort.start = spool_last_resort(&last_resort.size);
    if (put(&last_resort, note)) return;
  }
  struct delayed *copy = memory_take(offsetof(struct delayed, note) + note->size);
  if (!copy) return;
  memcpy((char *)copy + offsetof(struct delayed, note), note, note->size);
  *(first_delayed ? &last_delayed->next : &first_delayed) = copy;
  last_delayed = copy;
}

static size_t stored_length(const char *text) { return text ? strnlen(text, LONGEST_TEXT) : 0; }

void note_write(enum dp_note_type type, const int64_t numbers[], size_t number_count, const char *const texts[],
                size_t text_count) {
  LOCKED;
  size_t size = sizeof(struct dp_note) + number_count * sizeof *numbers;
  for (size_t i = 0; i < text_count; i++) size += stored_length(texts[i]) + 1;
  size = round_up(size, sizeof(uint64_t));
  struct dp_note *note = memory_take(size);
  if (!note) return;
  *note = (struct dp_note){0, (uint32_t)size, type, (uint8_t)number_count, (uint8_t)text_count};
  char *next = (char *)(note + 1);
  if (number_count) next = mempcpy(next, numbers, number_count * sizeof *numbers);
  for (size_t i = 0; i < text_count; i++) {
    if (texts[i]) next = mempcpy(next, texts[i], stored_length(texts[i]));
    next++;
  }
  note->checksum = sum_words(note, size);
  append(note);
  if (is_lasting(note) && lasting_count < MAX_LASTING) {
    lasting[lasting_count++] = note;
  } else {
    memory_give_back(note);
  }
}

void note_fact(const char *key, const char *format, ...) {
  LOCKED;
  static char value[LONGEST_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(value, sizeof value, format, arguments);
  va_end(arguments);
  note_write(DP_NOTE_FACT, NULL, 0, (const char *[]){key, value}, 2);
}

void notes_start(void) {
  for (size_t i = 0, count = lasting_count; i < count; i++) append(lasting[i]);
}

void notes_forget_in_child(void) {
  ordinary = last_resort = (struct chunk){0};
  first_delayed = NULL;
}
