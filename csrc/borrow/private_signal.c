#include "borrow/private_signal.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Straight to the kernel, because the C library refuses the signal. */
struct kernel_action {
  signal_handler *handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

#if defined(__x86_64__)
/* Unwinders know the way back from a handler by these very instructions, where no table covers them. */
void return_from_signal(void);
__asm__(
    ".pushsection .text\nnop\n.hidden return_from_signal\n.globl return_from_signal\n"
    "return_from_signal: movq $15, %rax\nsyscall\n.popsection");
enum { RESTORER_FLAG = 0x04000000 };
#else
#define return_from_signal NULL
enum { RESTORER_FLAG = 0 };
#endif

void private_signal_handle(signal_handler *handler, unsigned flags) {
  struct kernel_action action = {handler, flags | SA_SIGINFO | RESTORER_FLAG, return_from_signal, UINT64_MAX};
  syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, &action, NULL, sizeof action.mask);
}

signal_handler *private_signal_handler(void) {
  struct kernel_action action = {0};
  syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, NULL, &action, sizeof action.mask);
  return (void *)action.handler == (void *)SIG_IGN ? NULL : action.handler;
}
