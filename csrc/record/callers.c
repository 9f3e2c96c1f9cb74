#include "record/callers.h"

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "process/modules.h"
#include "record/paths.h"
#include "record/sites.h"
#include "spool/messages.h"
#include "spool/notes.h"

enum {
  SHORT_PATH = 4, /* recursion gives whole paths without end */
  PATHS_AT_EACH_DETAIL = 200,
  MAX_COPIES = 16384,
  MAX_KNOWN_PATHS = 256, /* of one site and thread */
};

/* What a site's callers are told apart by, as it gets more of them. */
enum detail { WHOLE_PATH, INNERMOST_FRAMES, WITHOUT_RANGE, NOTHING };

static uint16_t path_counts[1 << DP_SITE_BITS];
static uint32_t ranges[1 << DP_SITE_BITS];

static uint32_t add_site(uint64_t key, uint32_t original, uint32_t frame, uint32_t range) {
  static size_t copies;
  bool is_first = path_counts[original]++ == 0;
  uint32_t site = is_first ? site_add_number(key, original) : site_add_copy(key, original);
  if (!site) return original;
  if (!is_first && ++copies >= MAX_COPIES) path_counts[original] = NOTHING * PATHS_AT_EACH_DETAIL;
  PUBLISH(site_paths[site], frame);
  ranges[site] = range;
  note_write(DP_NOTE_CALLER, (int64_t[]){site, original, frame, range}, 4, NULL, 0);
  return site;
}

static uint32_t site_of_path(uint32_t original, struct path *path, uint32_t range) {
  for (enum detail detail = WHOLE_PATH;; detail++) {
    bool may_add = detail == NOTHING || path_counts[original] < (detail + 1) * PATHS_AT_EACH_DETAIL;
    if (detail == INNERMOST_FRAMES) path_shorten(path, SHORT_PATH);
    if (detail == WITHOUT_RANGE) {
      range = 0;
      remark("too_many_callers", "a construct has too many callers or ranges to tell all of them apart");
    }
    uint32_t frame = detail == NOTHING ? 0 : path_number(path, may_add), site;
    if (frame == NO_FRAME) continue;
    uint64_t key = site_key(DP_END, original, (uint64_t)frame << 32 | range);
    if (site_find(key, &site)) return site;
    if (may_add) return add_site(key, original, frame, range);
  }
}

static bool make_room_for(struct thread *thread, uint32_t site) {
  if (site < thread->known_path_count) return true;
  uint32_t count = larger(2 * site, 64);
  struct known_path **grown = (struct known_path **)memory_take(count * sizeof(struct known_path *));
  if (!grown) return false;
  for (uint32_t i = 0; i < thread->known_path_count; i++) grown[i] = thread->known_paths[i];
  memory_give_back((void *)thread->known_paths);
  thread->known_paths = grown;
  thread->known_path_count = count;
  return true;
}

static struct known_path *remember(const struct path *path, uintptr_t stack) {
  struct known_path *known = memory_take(sizeof *known + (path->count + 2) * sizeof known->slots[0]);
  for (uint32_t i = 0; known && i <= path->count; i++) {
    uintptr_t slot = path->return_slots[i];
    /* Below lies another stack, as when this is a signal handler. */
    if (!slot || slot < stack) break;
    known->slots[i] = (struct return_slot){slot - stack, *(const uintptr_t *)slot};
    known->reach = larger(known->reach, slot - stack);
  }
  return known;
}

static uint32_t learn(struct thread *thread, uint32_t original, unsigned kind, uintptr_t stack) {
  LOCKED;
  static struct unwinder unwinder; /* a worker's stack may be tiny */
  static struct path path;
  bool is_opener = is_region(kind) || kind == DP_COMPUTE || kind == DP_RANGE;
  unwind_from_here(&unwinder);
  path = (struct path){0};
  /* Where the runtime is linked into the program, nothing shows where a body begins. */
  if ((is_opener || !(modules->traits & MODULE_RUNTIME)) && path_skip_to_program(&unwinder)) {
    path_collect(&path, &unwinder, is_opener ? MAX_PATH_FRAMES : SHORT_PATH);
  }
  struct known_path *known = make_room_for(thread, original) ? remember(&path, stack) : NULL;
  uint64_t surroundings = surroundings_of(thread);
  uint32_t range = (uint32_t)surroundings ? (uint32_t)surroundings : ranges[thread_region(thread)];
  uint32_t site = site_of_path(original, &path, range);
  if (!known || !site) {
    memory_give_back(known);
    return site;
  }
  known_stack_extend(stack);
  known->next = thread->known_paths[original];
  known->surroundings = surroundings;
  known->stack_pointer = stack;
  known->site = site;
  thread->known_paths[original] = known;
  return site;
}

/* What is found moves to the front. A handler that jumps out meanwhile only makes the list shorter. */
uint32_t callers_search(struct thread *thread, uint32_t original, unsigned kind, uintptr_t stack) {
  if (!original) return 0;
  if (original >= thread->known_path_count) return learn(thread, original, kind, stack);
  uint64_t surroundings = surroundings_of(thread);
  struct known_path **first = &thread->known_paths[original];
  size_t count = 0;
  for (struct known_path **link = first, *path; (path = *link); link = &path->next) {
    bool matches = is_on_path(path, stack, surroundings);
    if (!matches && ++count < MAX_KNOWN_PATHS) continue;
    PUBLISH(*link, path->next);
    if (!matches) {
      memory_give_back(path);
      break;
    }
    path->next = *first;
    PUBLISH(*first, path);
    return path->site;
  }
  return learn(thread, original, kind, stack);
}

void callers_forget(struct thread *thread) {
  LOCKED;
  for (uint32_t site = 0; site < thread->known_path_count; site++) {
    for (struct known_path *path; (path = thread->known_paths[site]); memory_give_back(path)) {
      thread->known_paths[site] = path->next;
    }
  }
}
