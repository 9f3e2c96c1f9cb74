/* Kernels, copies, allocations and waits, in the same steps for both models. */
#pragma once
#include "record/sites.h"
#include "record/span.h"

enum { NO_STREAM = -2, UNNUMBERED_STREAM = -1, NO_QUEUE = -1, VARIABLE_NAME_SIZE = 128 };

/* What the host's clock shows of an operation. */
enum timing { TIMING_WHOLE, TIMING_ENQUEUE, TIMING_NONE };

struct operation {
  enum dp_kind kind;
  enum dp_model model;
  enum timing timing;
  uint32_t parent; /* the site that gives its location; with 0 nothing is recorded */
  uint32_t site;   /* its own, if the adapter has made it */
  const char *name;
  uint64_t since; /* when it began, if that was before now */
  int64_t device;
  int64_t stream;
  int64_t queue;
  uint64_t bytes;
  const void *host_address;
  const void *device_address;
};

/* The compute or data construct that the thread is directly in, or NULL. */
const struct dp_frame *device_construct(struct thread *thread);
/* Answers its handle, which has site 0 if it is not recorded; otherwise more fields may follow. */
uint64_t device_begin(struct thread *thread, const struct operation *operation);
bool device_end(struct thread *thread, enum dp_kind kind);

/* For a thread that a runtime or driver made to call us back. */
bool thread_ensure_helper(void);
