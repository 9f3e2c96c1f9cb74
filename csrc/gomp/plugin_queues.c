#include "gomp/plugin_queues.h"

#include "borrow/memory.h"
#include "device/hashes.h"
#include "gomp/gomp.h"
#include "gomp/plugin_maps.h"
#include "spool/settings.h"

enum { MAX_QUEUES = 4096 };

/* Waits name only the queue. */
static struct queue {
  const void *handle;
  int32_t stream;
  int32_t device;
} queues[MAX_QUEUES];

static uint64_t downloads_unhashed;

static struct queue *queue_for(const void *handle) {
  for (size_t i = 0, first = hash_pair((uintptr_t)handle, 0); i < MAX_QUEUES; i++) {
    struct queue *queue = &queues[(first + i) % MAX_QUEUES];
    const void *found = LOAD(queue->handle);
    if (!found &&
        __atomic_compare_exchange_n(&queue->handle, &found, handle, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
      PUBLISH(queue->stream, UNNUMBERED_STREAM);
      return queue;
    }
    if (found == handle) return queue;
  }
  return NULL;
}

void queue_use(const struct runtime *runtime, const void *handle, int device) {
  struct queue *queue = queue_for(handle);
  if (!queue) return;
  int64_t stream = goacc_current_async(runtime, NO_STREAM);
  if (stream != NO_STREAM) PUBLISH(queue->stream, (int32_t)stream);
  PUBLISH(queue->device, device);
}

/* libgomp calls a queue by its async number. */
void queue_describe(const void *handle, struct operation *operation) {
  const struct queue *queue = queue_for(handle);
  operation->stream = queue ? LOAD(queue->stream) : UNNUMBERED_STREAM;
  operation->queue = operation->stream < 0 ? NO_QUEUE : operation->stream;
  if (queue) operation->device = LOAD(queue->device);
}

struct queued_hash {
  uint64_t operation;
  const void *host_address;
  size_t bytes;
  bool is_download;
};

static void hash_in_turn(void *data) {
  struct queued_hash *hash = data;
  if (thread_ensure_helper()) {
    WRITING(thread);
    if (thread) device_hash_now(thread, hash->operation, hash->host_address, hash->bytes);
  }
  if (hash->is_download) ADD_SHARED(downloads_unhashed, -1);
  memory_give_back(hash);
}

/* A download's data is valid only in its turn. So is that of an upload behind a download, on this queue or on one
 * that it waits for. */
void queue_hash(const struct runtime *runtime, void *queue, uint64_t handle, const struct operation *copy) {
  bool is_download = copy->kind == DP_DOWNLOAD;
  if (!settings.hash || !handle_site(handle) || !(is_download || copy->kind == DP_UPLOAD)) return;
  if (!is_download && LOAD(downloads_unhashed) == 0) {
    maps_hash(handle, copy);
    return;
  }
  struct queued_hash *hash = runtime->queue_callback ? memory_take(sizeof *hash) : NULL;
  if (!hash) return;
  *hash = (struct queued_hash){handle, copy->host_address, copy->bytes, is_download};
  if (is_download) ADD_SHARED(downloads_unhashed, 1);
  runtime->queue_callback(queue, hash_in_turn, hash);
}
