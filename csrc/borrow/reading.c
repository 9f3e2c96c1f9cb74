#include "borrow/reading.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel reads a signal mask before it looks at what to do with it. */
bool is_readable(struct reader *reader, uintptr_t address) {
  enum { NO_OPERATION = -1 };
  uintptr_t last_byte = address | (SMALLEST_PAGE - 1);
  uintptr_t *known = &reader->last_bytes[address / SMALLEST_PAGE % COUNT_OF(reader->last_bytes)];
  if (LIKELY(*known == last_byte)) return true;
  syscall(SYS_rt_sigprocmask, NO_OPERATION, last_byte + 1 - sizeof(uint64_t), NULL, sizeof(uint64_t));
  if (errno != EINVAL) return false;
  *known = last_byte;
  return true;
}

bool read_number(struct reader *reader, uintptr_t address, size_t size, uint64_t *number) {
  if (!is_readable(reader, address) || !is_readable(reader, address + size - 1)) return false;
  *number = 0;
  for (size_t i = 0; i < size; i++) *number |= (uint64_t)((const uint8_t *)address)[i] << 8 * i;
  return true;
}
