/* The process's tree of frames. Each is described once, in a note, and samples carry its number. */
#pragma once
#include "base/base.h"

#define NO_FRAME UINT32_MAX

struct frame {
  uint64_t offset;
  uint32_t module;
  enum dp_frame_owner owner;
};

/* The number of that frame under `parent`, or NO_FRAME; so too if the parent is. Adding one needs the library's lock;
 * without `may_add` a signal handler may call it. */
uint32_t frame_number(uint32_t parent, struct frame frame, bool may_add);
/* What the frames so far take in the spool. */
uint64_t frames_size(void);
void frames_forget_in_child(void);
