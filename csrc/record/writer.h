/* The hot path holds nothing and defers no signal, so a handler may interrupt it, call it again, or jump out of it.
 * Every adapter reaches a thread's record through this gate, which lets one caller in at a time. */
#pragma once
#include "record/thread.h"

/* The stack pointer of the caller that is in; else 0. */
extern THREAD_LOCAL uintptr_t writer_mark;

/* For a caller that finds another one in. If that one will never return, mends what it left and answers true. */
COLD bool writer_take_over(uintptr_t stack_pointer);
/* For a thread that will not go back to what it was writing. */
void writer_mend(struct thread *thread);
/* Counts an event that a signal handler caused, and that cannot be written. */
void writer_lose_event(void);

HOT_INLINE uintptr_t stack_pointer(void) {
  uintptr_t pointer;
#if defined(__x86_64__)
  __asm__("mov %%rsp, %0" : "=r"(pointer));
#else
  __asm__("mov %0, sp" : "=r"(pointer));
#endif
  return pointer;
}

HOT_INLINE struct thread *writer_enter(bool attaches) {
  if (UNLIKELY(writer_mark) && !writer_take_over(stack_pointer())) return NULL;
  struct thread *thread = this_thread;
  if (UNLIKELY(!thread) && !(attaches && (thread = thread_attach()))) return NULL;
  writer_mark = stack_pointer();
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return thread;
}

HOT_INLINE void writer_leave(struct thread *const *thread) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (LIKELY(*thread)) writer_mark = 0;
}

/* Declares the thread's record, which is NULL if nothing can be written, and holds the gate until the end of the block.
 * Call neither the program nor a runtime there: they may call us. */
#define WRITING(thread) __attribute__((cleanup(writer_leave))) struct thread *const thread = writer_enter(true)
/* The same for the end of something, which never begins a thread's record. */
#define WRITING_END(thread) __attribute__((cleanup(writer_leave))) struct thread *const thread = writer_enter(false)
