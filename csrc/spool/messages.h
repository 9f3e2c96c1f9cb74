/* What the library says on stderr. */
#pragma once
#include "base/base.h"

void messages_remember_stderr(void);
void say(const char *format, ...) PRINTF_LIKE(1);
/* Says it and stores it in the trace, once for each code. */
void warn(const char *code, const char *format, ...) PRINTF_LIKE(2);
/* Only stores it: for limits that the summary should name, but that need no line in the program's output. */
void remark(const char *code, const char *format, ...) PRINTF_LIKE(2);
/* Warns that recording has failed. One cause, such as a full disk, breaks many things, so only the first is said. */
void fail(const char *code, const char *format, ...) PRINTF_LIKE(2);
bool has_failed(void);

#define WARNING_STORAGE "storage"

static inline bool is_control(char letter) { return (unsigned char)letter < ' ' || letter == 0x7f; }
