/* Call paths as the user wrote them. Within a region a stack is followed only to the region's body, and then goes on
 * with the path that opened the region, so that it is the same on every thread. */
#pragma once
#include "process/unwind.h"
#include "record/frames.h"
#include "record/thread.h"

enum { MAX_PATH_FRAMES = 256 };

struct path {
  uint32_t count;
  uint32_t origin; /* the frame that it hangs under */
  bool has_marker; /* between that and its own frames */
  struct frame marker;
  struct frame frames[MAX_PATH_FRAMES];        /* innermost first */
  uintptr_t return_slots[MAX_PATH_FRAMES + 1]; /* of each, and of the next if there is one; else 0 */
};

/* The path that made the calling thread, or 0. */
extern THREAD_LOCAL uint32_t thread_creator;
/* Of each site that has one; else 0. */
extern uint32_t site_paths[1 << DP_SITE_BITS];

/* The site of the innermost recorded region that the thread works in, or 0. The thread may be NULL. */
uint32_t thread_region(const struct thread *thread);
/* Goes on to the first frame that is the program's; false without one. */
bool path_skip_to_program(struct unwinder *unwinder);
/* Takes the calling thread's frames, from the unwinder's on. */
void path_collect(struct path *path, struct unwinder *unwinder, uint32_t max_frames);
/* For a call that has returned. The path must have room. */
void path_add_callee(struct path *path, const void *callee);
/* Keeps only the innermost frames. */
void path_shorten(struct path *path, uint32_t max_frames);
/* Of its innermost frame; as frame_number. */
uint32_t path_number(const struct path *path, bool may_add);
