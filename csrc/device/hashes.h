/* Hashes of transferred data, taken while the host's copy is valid. Without DUALPROF_HASH these do nothing. */
#pragma once
#include "device/operations.h"

/* The program may have unmapped the data by the time that we learn it arrived. */
bool device_is_mapped(const void *address, size_t bytes);

struct piece {
  const void *start;
  size_t bytes;
};

/* For a copy in which the runtime merged several variables with what is not the program's. */
void device_hash_pieces(struct thread *thread, uint64_t operation, const struct piece pieces[], size_t count);
void device_hash_now(struct thread *thread, uint64_t operation, const void *host_address, size_t bytes);
/* For a copy that may only have been queued. A download, and an upload of what one will bring, wait for a call below.
 */
void device_hash_queued(struct thread *thread, uint64_t operation, const struct operation *copy);
/* The downloads on this stream have arrived. */
void device_hash_arrived(struct thread *thread, int64_t stream);
void device_hash_all_arrived(struct thread *thread);
