/* The life of the recording: load, first event, fork and exit. */
#pragma once
#include "base/base.h"

/* A source that has no events of its own to go by. Each is called with the lock held. */
struct recording_observer {
  void (*started)(void);
  void (*thread_attached)(void);
  void (*forked)(void); /* in the child */
  void (*ending)(void);
};

extern const struct recording_observer *recording_observer;

/* Reads the settings and the clock, and touches nothing else. */
void recording_load(void);
/* Called once a runtime is known to be in the process. */
void recording_expect_events(void);
/* Creates the spool at the first call. Needs the library's lock. */
bool recording_start(void);
/* Whether this very process has a spool, and has not ended. */
bool recording_is_on(void);
/* A child of fork that has not called exec. Most only go on to that, so mere bookkeeping must not start a recording. */
bool recording_is_forked(void);
/* Recording failed, or the process is past its exit. */
bool recording_has_stopped(void);
/* Notes that the process ends now, in good order. */
void recording_end(void);
