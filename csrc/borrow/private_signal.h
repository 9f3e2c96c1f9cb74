/* The one signal that we use. glibc keeps it for setuid: no program can handle, ignore, block or wait for it, and
 * glibc's own handler drops what glibc did not send. */
#pragma once
#include <signal.h>

#include "base/base.h"

enum { PRIVATE_SIGNAL = __SIGRTMIN + 1 };

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* All other signals are deferred while the handler runs. */
void private_signal_handle(signal_handler *handler, unsigned flags);
/* NULL without one. */
signal_handler *private_signal_handler(void);
