/* The driver's calls. A record carries the number of the call that caused it, so each call is tied to an operation:
 * to the directive's that is open, or else to one of model `cuda` that begins here. */
#pragma once
#include "cuda/abi.h"
#include "record/thread.h"

/* What a call's number is remembered as, if not as its operation's handle. */
#define CALL_IS_LEFT_OUT HANDLE_VALID
/* In a handle: the operation had an earlier call, which counts it. */
#define CALL_CONTINUES HANDLE_FLAG
/* Without HANDLE_VALID: each record is an operation of its own, at this site's place. */
static inline uint64_t call_with_parts(uint32_t site) { return (uint64_t)site << DP_ID_BITS; }

/* Answers CUPTI's error, or 0. */
int calls_watch(void *subscriber);
cupti_callback calls_on_driver_call;
