/* Threads of the program's own. */
#include <alloca.h>

#include "common.h"

enum { MOST_THREADS = 8 };

/* Each thread runs `work`. */
void in_threads(work_function work, int count, int stack_kb) {
  pthread_t threads[MOST_THREADS];
  for (int i = 0; i < count; i++) threads[i] = spawn(run_work, (void *)work, stack_kb * 1024UL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void *cancel_and_work(void *work) {
  pthread_cancel(pthread_self());
  run_work(work);
  pthread_testcancel();
  return NULL;
}

/* `work` has no cancellation point of its own, so it must run to its end. */
void with_cancellation_pending(work_function work) {
  void *result = NULL;
  pthread_join(spawn(cancel_and_work, (void *)work, 0), &result);
  CHECK(result == PTHREAD_CANCELED);
}

static int spare_bytes;

__attribute__((noinline)) static void burn_at(const char *depth) {
  volatile char *filler = alloca((char *)__builtin_frame_address(0) - depth);
  filler[0] = 0;
  burn(9000);
  filler[0] = 1;
}

static void *work_and_fill_stack(void *work) {
  run_work(work);
  pthread_attr_t attributes;
  void *lowest = NULL;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  burn_at((char *)lowest + spare_bytes);
  return NULL;
}

/* Afterwards the thread computes with too little stack left for a signal's frame. */
void with_stack_nearly_full(work_function work, int bytes_left) {
  spare_bytes = bytes_left;
  pthread_join(spawn(work_and_fill_stack, (void *)work, 128 << 10), NULL);
}
