#include "record/control.h"

#include "borrow/guard.h"
#include "record/writer.h"
#include "spool/spool.h"

bool control_paused;
void (*control_flush_devices)(void);
static bool ended;

void control_start(void) {
  if (control_paused) spool.process->paused_since = spool.process->start.tick;
}

static void set_paused(bool paused) {
  WRITING(thread);
  if (!thread) return;
  LOCKED;
  if (paused == control_paused || LOAD(ended)) return;
  struct dp_process *process = spool.process;
  uint64_t now = thread_now(thread);
  timeline_event(thread, paused ? DP_PAUSE : DP_RESUME, 0, 0, now);
  if (!paused) process->paused_ticks += now - smaller(now, process->paused_since);
  process->paused_since = paused ? now : 0;
  PUBLISH(control_paused, paused);
}

void control_pause(void) { set_paused(true); }
void control_resume(void) { set_paused(false); }

/* The recording itself needs no flush: it is in the file as soon as it is written. */
int control_command(uint64_t command) {
  enum { START = 1, PAUSE = 2, FLUSH = 3, END = 4, SUCCESS = 0, IGNORED = 1 };
  if (command < START || command > END || LOAD(ended) || !thread_ensure()) return IGNORED;
  if (command == FLUSH || command == END) control_flush_devices();
  if (command != FLUSH) set_paused(command != START);
  if (command == END) PUBLISH(ended, true);
  return SUCCESS;
}
