/* The loader cannot run a library that has an auxiliary one, so the sanitized build has the plain one seal for it. */
#include "seal/program.h"

#ifndef PLAIN_LIBRARY
#define PLAIN_LIBRARY "libdualprof.so"
#endif

/* Weak, because the other libraries are linked with the same flags. */
__attribute__((weak)) const char *__real_seal_in_own_process(const struct seal_request *request);

const char *__wrap_seal_in_own_process(const struct seal_request *request) {
  struct seal_request plain = *request;
  plain.library = PLAIN_LIBRARY;
  return __real_seal_in_own_process(&plain);
}
