#include "record/frames.h"

#include "base/hash.h"
#include "process/modules.h"
#include "record/table.h"
#include "spool/notes.h"

enum { NUMBERS = 5 };

static struct table *frames;

uint32_t frame_number(uint32_t parent, struct frame frame, bool may_add) {
  if (parent == NO_FRAME) return NO_FRAME;
  uint64_t key = hash_pair(frame.offset + ((uint64_t)frame.owner << 56), (uint64_t)parent << 32 | frame.module);
  const struct table *known = LOAD(frames);
  uint32_t number;
  if (known && table_find(known, key | KEY_MARK, &number)) return number;
  if (!may_add || !table_make_room(&frames)) return NO_FRAME;
  number = (uint32_t)frames->count + 1;
  module_cite_by_id(frame.module);
  note_write(DP_NOTE_FRAME, (int64_t[NUMBERS]){number, parent, frame.owner, frame.module, (int64_t)frame.offset},
             NUMBERS, NULL, 0);
  table_add(frames, (struct table_entry){key | KEY_MARK, number});
  return number;
}

uint64_t frames_size(void) {
  const struct table *known = LOAD(frames);
  return known ? known->count * (sizeof(struct dp_note) + sizeof(int64_t[NUMBERS])) : 0;
}

void frames_forget_in_child(void) { frames = NULL; }
