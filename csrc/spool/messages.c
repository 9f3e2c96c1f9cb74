#include "spool/messages.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "borrow/guard.h"
#include "spool/notes.h"

enum { MESSAGE_SIZE = 2 * PATH_MAX + 512 };

static struct stat first_stderr;
static const char *used_codes[64];
static size_t used_count;
static bool failed;
/* Under the lock. It is not on the stack, which may be as small as 16 kB. */
static char line[MESSAGE_SIZE];

void messages_remember_stderr(void) { fstat(STDERR_FILENO, &first_stderr); }

/* If the program put a file of its own on descriptor 2, our line would change that file. */
static void print_line(char *message) {
  WRITES_QUIETLY;
  struct stat now;
  if (fstat(STDERR_FILENO, &now) != 0 || now.st_dev != first_stderr.st_dev || now.st_ino != first_stderr.st_ino) return;
  for (char *at = message; *at; at++) *at = is_control(*at) ? '?' : *at;
  static const char prefix[] = "dualprof: ";
  struct iovec parts[] = {{(void *)prefix, sizeof prefix - 1}, {message, strlen(message)}, {"\n", 1}};
  (void)!writev(STDERR_FILENO, parts, COUNT_OF(parts));
}

#define FORMAT_LINE(format)                        \
  va_list arguments;                               \
  va_start(arguments, format);                     \
  vsnprintf(line, sizeof line, format, arguments); \
  va_end(arguments)

void say(const char *format, ...) {
  LOCKED;
  FORMAT_LINE(format);
  print_line(line);
}

static bool has_warned(const char *code) {
  for (size_t i = 0; i < used_count; i++) {
    if (strcmp(used_codes[i], code) == 0) return true;
  }
  return false;
}

static bool is_first_use(const char *code) {
  if (has_warned(code) || used_count == COUNT_OF(used_codes)) return false;
  used_codes[used_count++] = code;
  return true;
}

/* Storing comes last: it may warn in its turn, and reuse the line. */
static void store_line(const char *code) { note_write(DP_NOTE_WARNING, NULL, 0, (const char *[]){code, line}, 2); }

void warn(const char *code, const char *format, ...) {
  LOCKED;
  if (!is_first_use(code)) return;
  FORMAT_LINE(format);
  print_line(line);
  store_line(code);
}

void fail(const char *code, const char *format, ...) {
  LOCKED;
  if (!is_first_use(code)) return;
  FORMAT_LINE(format);
  if (!failed) print_line(line);
  PUBLISH(failed, true);
  store_line(code);
}

bool has_failed(void) { return LOAD(failed); }

void remark(const char *code, const char *format, ...) {
  LOCKED;
  if (!is_first_use(code)) return;
  FORMAT_LINE(format);
  store_line(code);
}
