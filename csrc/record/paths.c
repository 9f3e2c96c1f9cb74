#include "record/paths.h"

#include <string.h>

THREAD_LOCAL uint32_t thread_creator;
uint32_t site_paths[1 << DP_SITE_BITS];

uint32_t thread_region(const struct thread *thread) {
  for (uint32_t depth = thread ? thread->slot.depth : 0; depth-- > 0;) {
    const struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind == DP_IMPLICIT_TASK && frame->site) return frame->site;
  }
  return 0;
}

static bool is_programs(enum dp_frame_owner owner) { return owner == DP_OF_PROGRAM || owner == DP_OF_NO_MODULE; }

bool path_skip_to_program(struct unwinder *unwinder) {
  for (int steps = 0; !is_programs(unwinder->code.owner); steps++) {
    if (steps == MAX_PATH_FRAMES || unwind_step(unwinder) != UNWIND_MORE) return false;
  }
  return true;
}

static struct frame frame_at(const struct code *code, uintptr_t address) {
  return (struct frame){code->module ? address - code->base : 0, code->module, code->owner};
}

static void mark(struct path *path, enum dp_frame_owner owner, uint64_t offset) {
  path->has_marker = true;
  path->marker = (struct frame){offset, 0, owner};
}

void path_collect(struct path *path, struct unwinder *unwinder, uint32_t max_frames) {
  uint32_t region_path = site_paths[thread_region(this_thread)];
  path->count = 0;
  path->has_marker = false;
  path->origin = region_path ? region_path : thread_creator;
  enum unwind_result result = UNWIND_MORE;
  for (uint32_t programs_end = 0; result == UNWIND_MORE; result = unwind_step(unwinder)) {
    const struct code *code = &unwinder->code;
    path->return_slots[path->count] = unwinder->return_slot;
    if (region_path && programs_end && code->owner == DP_OF_RUNTIME) {
      path->count = programs_end;
      return;
    }
    if (path->count == max_frames) {
      mark(path, DP_FRAMES_MISSING, DP_TOO_DEEP);
      return;
    }
    path->frames[path->count++] = frame_at(code, unwinder->address);
    if (is_programs(code->owner)) programs_end = path->count;
  }
  path->return_slots[path->count] = 0;
  if (result == UNWIND_CUT) {
    mark(path, DP_FRAMES_MISSING, unwinder->cut);
    return;
  }
  /* A whole stack holds the opener's frames itself, unless it is a worker's. */
  const struct thread *thread = this_thread;
  if (!thread || thread->role == DP_THREAD_PROGRAM) path->origin = thread_creator;
  if (path->frames[path->count - 1].owner == DP_OF_SYSTEM) mark(path, DP_THREAD_START, 0);
}

void path_add_callee(struct path *path, const void *callee) {
  struct code code = code_at((uintptr_t)callee);
  memmove(path->frames + 1, path->frames, path->count++ * sizeof *path->frames);
  path->frames[0] = frame_at(&code, (uintptr_t)callee);
}

void path_shorten(struct path *path, uint32_t max_frames) {
  if (path->count <= max_frames) return;
  path->count = max_frames;
  mark(path, DP_FRAMES_MISSING, DP_TOO_DEEP);
}

uint32_t path_number(const struct path *path, bool may_add) {
  uint32_t number = path->has_marker ? frame_number(path->origin, path->marker, may_add) : path->origin;
  for (uint32_t i = path->count; i-- > 0;) number = frame_number(number, path->frames[i], may_add);
  return number;
}
