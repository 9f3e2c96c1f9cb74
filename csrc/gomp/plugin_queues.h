/* The plugin's asynchronous queues: what each is to the program, and the hashes that must wait their turn on it. */
#pragma once
#include "device/operations.h"
#include "interpose/binding.h"

/* Notes that the construct or routine which the thread is in uses this queue. */
void queue_use(const struct runtime *runtime, const void *queue, int device);
/* Gives the operation the queue's stream and device. */
void queue_describe(const void *queue, struct operation *operation);
/* Call it straight after the copy was queued. */
void queue_hash(const struct runtime *runtime, void *queue, uint64_t handle, const struct operation *copy);
