#include "borrow/reading.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"

enum { LARGEST_PROBED_STACK = 16 << 20 };

extern void *__libc_stack_end;

THREAD_LOCAL struct known_stack known_stack;

/* The kernel reads a signal mask before it looks at what to do with it. */
COLD static bool kernel_can_read(uintptr_t address) {
  enum { NO_OPERATION = -1 };
  syscall(SYS_rt_sigprocmask, NO_OPERATION, address & -sizeof(uint64_t), NULL, sizeof(uint64_t));
  return errno == EINVAL;
}

void known_stack_extend(uintptr_t stack_pointer) {
  struct known_stack *known = &known_stack;
  if (!known->high) {
    bool is_first = gettid_now() == getpid() && (uintptr_t)__libc_stack_end - stack_pointer < LARGEST_PROBED_STACK;
    known->low = is_first ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    PUBLISH(known->high, known->low);
  }
  while (stack_pointer < known->low && known->high - stack_pointer < LARGEST_PROBED_STACK &&
         kernel_can_read(known->low - 1)) {
    known->low = (known->low - 1) & -(uintptr_t)SMALLEST_PAGE;
  }
}

bool is_readable(struct reader *reader, uintptr_t address) {
  if (LIKELY(address >= known_stack.low && address < known_stack.high)) return true;
  uintptr_t last_byte = address | (SMALLEST_PAGE - 1);
  uintptr_t *known = &reader->last_bytes[address / SMALLEST_PAGE % COUNT_OF(reader->last_bytes)];
  if (LIKELY(*known == last_byte)) return true;
  if (!kernel_can_read(last_byte)) return false;
  *known = last_byte;
  return true;
}

bool read_number(struct reader *reader, uintptr_t address, size_t size, uint64_t *number) {
  if (!is_readable(reader, address) || !is_readable(reader, address + size - 1)) return false;
  *number = 0;
  for (size_t i = 0; i < size; i++) *number |= (uint64_t)((const uint8_t *)address)[i] << 8 * i;
  return true;
}
