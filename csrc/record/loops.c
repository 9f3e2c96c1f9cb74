#include "record/loops.h"

static THREAD_LOCAL unsigned chunks_left;

void loop_describe(struct thread *thread, const struct dp_frame *frame, uint64_t iterations) {
  chunks_left = DP_MAX_CHUNKS;
  if (frame->site && thread->slot.context.primary && iterations && iterations < UINT64_C(1) << DP_ID_BITS) {
    timeline_field(thread, DP_FIELD_ITERATIONS, (int64_t)iterations);
  }
}

bool loop_takes_chunk(void) {
  if (!chunks_left) return false;
  chunks_left--;
  return true;
}
