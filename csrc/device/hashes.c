#include "device/hashes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/messages.h"
#include "spool/settings.h"

enum { MAX_WAITING = 4096 };

/* thread->pending_hash_count says how many there are. */
static THREAD_LOCAL struct waiting_copy {
  uint64_t operation;
  const char *host_address;
  size_t bytes;
  int64_t stream;
} *waiting;

bool device_is_mapped(const void *address, size_t bytes) {
  GUARDED;
  uintptr_t page = (uintptr_t)address & -(uintptr_t)sysconf(_SC_PAGESIZE);
  return address && msync((void *)page, (uintptr_t)address + bytes - page, MS_ASYNC) == 0;
}

void device_hash_pieces(struct thread *thread, uint64_t operation, const struct piece pieces[], size_t count) {
  if (!settings.hash || !handle_site(operation)) return;
  uint64_t start = thread_now(thread), hash = 0;
  for (size_t i = 0; i < count; i++) {
    if (!device_is_mapped(pieces[i].start, pieces[i].bytes)) return;
    uint64_t own = hash_bytes(pieces[i].start, pieces[i].bytes);
    hash = i ? hash_pair(hash, own) : own;
  }
  uint64_t now = thread_now(thread);
  timeline_event(thread, DP_CONTENT, handle_site(operation), 0, now);
  timeline_field(thread, DP_FIELD_ID, handle_id(operation));
  timeline_field(thread, DP_FIELD_HASH, hash);
  timeline_field(thread, DP_FIELD_COST, now - start);
}

void device_hash_now(struct thread *thread, uint64_t operation, const void *host_address, size_t bytes) {
  device_hash_pieces(thread, operation, &(struct piece){host_address, bytes}, 1);
}

static void remark_unhashed(void) {
  remark("unhashed", "some queued copies have no hash: their data was overwritten before the program waited for it");
}

static bool overlaps(const struct waiting_copy *a, const struct waiting_copy *b) {
  return a->host_address < b->host_address + b->bytes && b->host_address < a->host_address + a->bytes;
}

void device_hash_queued(struct thread *thread, uint64_t operation, const struct operation *copy) {
  if (!settings.hash || !copy->host_address) return;
  GUARDED;
  struct waiting_copy fresh = {operation, copy->host_address, copy->bytes, copy->stream};
  bool is_download = copy->kind == DP_DOWNLOAD, must_wait = is_download;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < thread->pending_hash_count; i++) {
    bool touched = overlaps(&waiting[i], &fresh);
    must_wait |= touched;
    if (touched && is_download) {
      remark_unhashed();
    } else {
      waiting[kept++] = waiting[i];
    }
  }
  thread->pending_hash_count = kept;
  if (must_wait && !waiting) waiting = memory_take(MAX_WAITING * sizeof *waiting);
  if (!must_wait) {
    device_hash_now(thread, operation, copy->host_address, copy->bytes);
  } else if (waiting && kept < MAX_WAITING) {
    waiting[thread->pending_hash_count++] = fresh;
  } else {
    remark("unhashed", "some queued copies have no hash: more than %d were under way at once", MAX_WAITING);
  }
}

static void hash_waiting(struct thread *thread, bool all, int64_t stream) {
  if (!thread->pending_hash_count) return;
  GUARDED;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < thread->pending_hash_count; i++) {
    if (all || waiting[i].stream == stream) {
      device_hash_now(thread, waiting[i].operation, waiting[i].host_address, waiting[i].bytes);
    } else {
      waiting[kept++] = waiting[i];
    }
  }
  thread->pending_hash_count = kept;
  if (kept) return;
  memory_give_back(waiting);
  waiting = NULL;
}

void device_hash_arrived(struct thread *thread, int64_t stream) { hash_waiting(thread, false, stream); }
void device_hash_all_arrived(struct thread *thread) { hash_waiting(thread, true, NO_STREAM); }
