/* libgomp's target constructs, and what its OpenACC constructs need beyond their callbacks. */
#include <string.h>

#include "acc_prof/abi.h"
#include "borrow/stack.h"
#include "gomp/gomp.h"
#include "gomp/plugin_maps.h"
#include "record/span.h"

/* In libgomp's state of an OpenACC thread: the profiling data of the construct that it is in. */
enum { PROF_INFO_WORD = 4, API_INFO_WORD = 5 };

/* NULL unless the word really holds such data: the layout is libgomp's private matter. */
HOT_INLINE const struct oacc_prof_info *prof_info_in(void **state) {
  const struct oacc_prof_info *info = state ? state[PROF_INFO_WORD] : NULL;
  if (LIKELY(!info) || (uintptr_t)info < (uintptr_t)__builtin_frame_address(0)) return NULL;
  bool is_dated = info->version >= 201500 && info->version < 210000;
  return is_dated && info->valid_bytes >= (int)offsetof(struct oacc_prof_info, async_queue) && info->valid_bytes < 256
             ? info
             : NULL;
}

HOT_INLINE void **openacc_state(const struct runtime *runtime) {
  return runtime->openacc_thread ? runtime->openacc_thread() : NULL;
}

int64_t goacc_current_async(const struct runtime *runtime, int64_t otherwise) {
  const struct oacc_prof_info *info = prof_info_in(openacc_state(runtime));
  return info ? info->async : otherwise;
}

/* With a callback registered, libgomp asserts that no construct is reached from inside another, which the host
 * allows. The outer construct keeps its data on its own stack, and does not miss these pointers. */
void *goacc_before_construct(struct call *call) {
  void **state = openacc_state(binding_of(call)->runtime);
  if (UNLIKELY(prof_info_in(state))) state[PROF_INFO_WORD] = state[API_INFO_WORD] = NULL;
  return NULL;
}

static void open_data_region(const struct call *call) {
  WRITING(thread);
  if (thread && thread->data_region_count++ < MAX_DATA_REGIONS) {
    thread->data_regions[thread->data_region_count - 1] = call->origin;
  }
}

/* The call that ends a region has no line of its own, so it takes the place of the call that began it. */
static void close_data_region(void) {
  WRITING(thread);
  if (!thread || thread->data_region_count == 0) return;
  uint32_t depth = --thread->data_region_count;
  if (depth < MAX_DATA_REGIONS) last_call.origin = thread->data_regions[depth];
}

void *goacc_before_data(struct call *call) {
  open_data_region(call);
  return goacc_before_construct(call);
}

void *goacc_before_data_end(struct call *call) {
  close_data_region();
  return goacc_before_construct(call);
}

/* The frame's adapter_data tells the plugin's hooks that deferred tasks may run inside this construct. */
static void note_dependences(struct dp_frame *frame, const struct call *call) {
  enum { NOWAIT_FLAG = 1 };
  const struct entry_point *entry = call->origin.entry;
  bool is_compute = strcmp(entry->name, "GOMP_target_ext") == 0;
  bool can_defer = entry->traits & GOMP_EXITS || strcmp(entry->name, "GOMP_target_update_ext") == 0;
  frame->adapter_data = is_compute ? call_argument(call, 7) : can_defer ? call_argument(call, 6) : 0;
  if (can_defer && frame->adapter_data && call->registers[5] & NOWAIT_FLAG) maps_note_deferred(frame->site);
}

OWN_FRAME static void end_construct(enum dp_kind kind) {
  WRITING_END(thread);
  if (thread) span_end(thread, kind);
}

static void run_construct(word a, word b, word c, word d, word e, word f, word g, word h, word i) {
  const struct binding *binding = unnoted_binding;
  CALL_TARGET(binding, run_construct, a, b, c, d, e, f, g, h, i);
  end_construct(binding->entry.kind);
}

static void *begin_construct(const struct call *call, const char *name) {
  enum dp_kind kind = call->origin.entry->kind;
  WRITING(thread);
  if (!thread) return NULL;
  note_dependences(span_begin(thread, kind, site_of_call(thread, kind, name)), call);
  unnoted_binding = binding_of(call);
  return (void *)run_construct;
}

void *gomp_before_target(struct call *call) {
  enum { EXIT_DATA_FLAG = 2 };
  const struct entry_point *entry = call->origin.entry;
  unsigned phases = entry->traits & (GOMP_ENTERS | GOMP_EXITS);
  bool exits = phases == (GOMP_ENTERS | GOMP_EXITS) && call->registers[5] & EXIT_DATA_FLAG;
  return begin_construct(call, entry->kind == DP_COMPUTE ? NULL
                               : !phases                 ? "update"
                               : exits                   ? "exit data"
                                                         : "enter data");
}

void *gomp_before_target_data(struct call *call) {
  goacc_before_data(call);
  return gomp_before_target(call);
}

void *gomp_before_target_data_end(struct call *call) {
  goacc_before_data_end(call);
  return begin_construct(call, "exit data");
}
