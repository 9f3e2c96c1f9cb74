/* Walks a stack without frame pointers. It takes no lock, allocates nothing and survives wrong unwind tables, so a
 * signal handler may use it. It changes errno. */
#pragma once
#include <ucontext.h>

#include "borrow/reading.h"
#include "process/code.h"
#include "process/registers.h"

struct unwinder {
  uintptr_t address;     /* within the instruction that is running or calling */
  struct code code;      /* that holds it */
  uintptr_t return_slot; /* where on the stack that call's return address lies; else 0 */
  enum dp_cut cut;       /* after UNWIND_CUT */
  bool was_interrupted;  /* here, and so in no call */
  uint64_t known;        /* a bit for each register */
  uintptr_t registers[REGISTER_COUNT];
  struct reader reader;
};

enum unwind_result { UNWIND_MORE, UNWIND_DONE, UNWIND_CUT };

void unwind_from_signal(struct unwinder *unwinder, const ucontext_t *context);
/* Begins at the function that calls this one. */
void unwind_from_here(struct unwinder *unwinder);
/* Goes on to the caller. */
enum unwind_result unwind_step(struct unwinder *unwinder);
