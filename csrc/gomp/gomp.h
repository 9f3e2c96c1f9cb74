/* What stands before libgomp's entry points. A wrapper that serves several passes on the arguments of the longest. */
#pragma once
#include "interpose/binding.h"
#include "record/place.h"

typedef void body_function(void *data);
typedef void copy_function(void *to, void *from);

before_function gomp_before_parallel, gomp_before_teams;
void gomp_parallel_start(body_function *body, void *data, word a, word b, word c, word d, word e);
void gomp_parallel_end(void);
bool gomp_teams_step(unsigned least, unsigned most, unsigned thread_limit, bool first);

before_function gomp_before_work, gomp_before_work_end, gomp_before_cancel, gomp_before_error;
before_function gomp_before_chunk;
/* Of a call that starts a loop or sections; 0 if unknown. */
COLD uint64_t gomp_iterations(const struct call *call);
bool gomp_work_end(void);
bool gomp_barrier(void);
bool gomp_single(void);
void *gomp_single_copy_start(void);
void gomp_single_copy_end(void *data);

before_function gomp_before_nest, gomp_before_iteration;
void gomp_wait_for_iteration(word first, ...);

void gomp_acquire(void *lock);
void gomp_release(void *lock);
int gomp_test_lock(void *lock);
before_function gomp_before_lock_life;

before_function gomp_before_task, gomp_before_taskloop;
void gomp_taskwait(void **depend);
void gomp_taskgroup_end(void);
before_function gomp_before_taskgroup, gomp_before_fulfill;

before_function gomp_before_target, gomp_before_target_data, gomp_before_target_data_end;
before_function goacc_before_construct, goacc_before_data, goacc_before_data_end;

/* What hooks know of an entry point beyond the traits of call.h. */
enum gomp_trait {
  GOMP_HAS_LOOP = ENTRY_FIRST_PRIVATE_TRAIT,
  GOMP_HAS_SECTIONS = ENTRY_FIRST_PRIVATE_TRAIT << 1,
  GOMP_READS_DATA = ENTRY_FIRST_PRIVATE_TRAIT << 2,   /* libgomp reads the first word of the body's data */
  GOMP_HAS_ARGUMENT = ENTRY_FIRST_PRIVATE_TRAIT << 3, /* its one argument is a lock, or dependences */
  GOMP_NESTABLE = ENTRY_FIRST_PRIVATE_TRAIT << 4,
  GOMP_ENTERS = ENTRY_FIRST_PRIVATE_TRAIT << 5,
  GOMP_EXITS = ENTRY_FIRST_PRIVATE_TRAIT << 6,
};

/* The async argument of the OpenACC construct or routine that this thread is in, or `otherwise`. */
int64_t goacc_current_async(const struct runtime *runtime, int64_t otherwise);
