/* What a construct's map clauses say about the anonymous allocations and copies that reach libgomp's plugin. */
#pragma once
#include "device/operations.h"
#include "interpose/binding.h"

/* Whether an allocation that is about to be made can hold a variable, and not only a kernel's arguments. */
bool maps_before_allocation(struct thread *thread, const struct runtime *runtime, size_t bytes);
void maps_after_allocation(const void *address);
/* Trims an upload, or makes it DP_ARGUMENTS. */
void maps_leave_out_arguments(struct thread *thread, struct operation *upload);
/* Hashes a copy whose data is valid now. */
void maps_hash(uint64_t handle, const struct operation *copy);

/* For the data construct that the thread has just called, which libgomp may run later as a task, on any thread. */
void maps_note_deferred(uint32_t site);
/* The site of the deferred construct that this operation belongs to, or 0. */
uint32_t maps_claim_deferred(const struct operation *operation);
