/* libgomp's parallel and teams regions. */
#include "borrow/stack.h"
#include "gomp/gomp.h"
#include "record/loops.h"
#include "record/team.h"

/* Passed to libgomp in place of the body's data. It lies on the side stack while the region lasts. */
struct region {
  void *first_word;
  body_function *body;
  void *data;
  const struct runtime *runtime;
  uint64_t handle;
  enum dp_kind work; /* of a combined construct, or 0 */
  uint32_t work_site;
  uint64_t iterations;
  /* In the older form the program runs the primary thread's part itself, between a start and an end. */
  struct region *outer;
  size_t unrecorded; /* regions opened inside it that have no record */
  bool joins;
};

static THREAD_LOCAL struct region *open_region;

/* NULL if it is not recorded. */
HOT_INLINE struct region *fork_region(const struct binding *binding, body_function *body, void *data) {
  WRITING(thread);
  struct region *region = thread ? side_stack_room(sizeof *region) : NULL;
  if (UNLIKELY(!region)) return NULL;
  side_stack_push(sizeof *region);
  unsigned traits = binding->entry.traits;
  region->first_word = traits & GOMP_READS_DATA ? *(void **)data : NULL;
  region->body = body;
  region->data = data;
  region->runtime = binding->runtime;
  region->work = traits & GOMP_HAS_LOOP ? DP_LOOP : traits & GOMP_HAS_SECTIONS ? DP_SECTIONS : 0;
  if (region->work) {
    region->iterations = UNLIKELY(settings.loop_detail) ? gomp_iterations(&last_call) : 0;
    region->work_site = site_of_call(thread, region->work, NULL);
  }
  region->handle = team_fork(thread, DP_PARALLEL, site_of_call(thread, DP_PARALLEL, NULL), false);
  return region;
}

/* Answers whether the thread has others to wait for at the end. */
HOT_PATH static bool enter_region(const struct region *region) {
  WRITING(thread);
  if (!thread) return false;
  team_prefetch_if_parked(thread);
  uint32_t size = (uint32_t)region->runtime->team_size();
  team_enter(thread, region->handle, size, size > 1 ? (uint32_t)region->runtime->thread_number() : 0);
  if (region->work) {
    const struct dp_frame *frame = team_begin(thread, region->work, region->work_site);
    if (UNLIKELY(settings.loop_detail)) loop_describe(thread, frame, region->iterations);
  }
  return size > 1;
}

HOT_PATH static void arrive(void) {
  WRITING_END(thread);
  if (thread) team_arrive(thread);
}

/* A worker is not called again after the join; its part ends when its next begins, at the time the region ended. */
static void run_member(void *envelope) {
  const struct region *region = envelope;
  if (enter_region(region)) {
    region->body(region->data);
    arrive();
  } else {
    region->body(region->data);
  }
}

HOT_PATH static unsigned finish_region(unsigned result) {
  side_stack_pop();
  prefetch_to_write(side_stack.top); /* the next region lies there, and the workers have read this one */
  WRITING_END(thread);
  if (!thread) return result;
  if (span_top(thread)->kind == DP_JOIN) team_join_ended(thread);
  team_leave(thread);
  team_finish(thread);
  return result;
}

static unsigned run_region(word a, word b, word c, word d, word e, word f, word g, word h) {
  return finish_region(CALL_TARGET(noted_binding(), run_region, a, b, c, d, e, f, g, h));
}

HOT_PATH void *gomp_before_parallel(struct call *call) {
  struct region *region =
      fork_region(binding_of(call), (body_function *)call->registers[0], (void *)call->registers[1]);
  if (UNLIKELY(!region)) return NULL;
  call->registers[0] = (uintptr_t)run_member;
  call->registers[1] = (uintptr_t)region;
  return (void *)run_region;
}

void gomp_parallel_start(body_function *body, void *data, word a, word b, word c, word d, word e) {
  const struct binding *binding = noted_binding();
  struct region *region = fork_region(binding, body, data);
  if (!region) {
    if (open_region) open_region->unrecorded++;
    CALL_TARGET(binding, gomp_parallel_start, body, data, a, b, c, d, e);
    return;
  }
  region->outer = open_region;
  region->unrecorded = 0;
  open_region = region;
  CALL_TARGET(binding, gomp_parallel_start, run_member, region, a, b, c, d, e);
  region->joins = enter_region(region);
}

void gomp_parallel_end(void) {
  const struct binding *binding = noted_binding();
  struct region *region = open_region;
  if (region && region->unrecorded == 0 && region->joins) arrive();
  CALL_TARGET(binding, gomp_parallel_end);
  if (region && region->unrecorded == 0) {
    open_region = region->outer;
    finish_region(0);
  } else if (region) {
    region->unrecorded--;
  }
}

/* On the host libgomp runs the teams of a league one after another, on the thread that meets them. */
static void begin_league(void) {
  WRITING(thread);
  if (thread) team_enter(thread, team_fork(thread, DP_TEAMS, site_of_call(thread, DP_TEAMS, NULL), false), 1, 0);
}

OWN_FRAME static void end_league(void) {
  WRITING_END(thread);
  if (!thread || !span_find(thread, DP_TEAMS)) return;
  team_leave(thread);
  team_finish(thread);
}

static void run_league(word a, word b, word c, word d, word e) {
  CALL_TARGET(noted_binding(), run_league, a, b, c, d, e);
  end_league();
}

void *gomp_before_teams(struct call *call) {
  (void)call;
  begin_league();
  return (void *)run_league;
}

/* Called before each team of a target region, and once more after the last. */
bool gomp_teams_step(unsigned least, unsigned most, unsigned thread_limit, bool first) {
  const struct binding *binding = noted_binding();
  if (first) begin_league();
  bool more = CALL_TARGET(binding, gomp_teams_step, least, most, thread_limit, first);
  if (!more) end_league();
  return more;
}
