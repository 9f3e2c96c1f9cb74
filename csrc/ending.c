#include "ending.h"

#include <stdlib.h>

#include "borrow/exit.h"
#include "interpose/unreported.h"
#include "record/handover.h"
#include "record/recording.h"
#include "spool/notes.h"

int __cxa_at_quick_exit(void (*function)(void *), void *module);

static void hand_over_alone(void) {
  exit_stop_program();
  explain_unreported();
  handover_spool();
}

static void end_now(void *unused) {
  (void)unused;
  if (!recording_is_on()) return;
  recording_end();
  hand_over_alone();
}

static void note_status(uint8_t status) {
  if (status && recording_is_on()) note_fact("exit_status", "%d", status);
}

static void *before_exit_call(struct call *call) {
  note_status((uint8_t)call->registers[0]);
  end_now(call);
  return NULL;
}

static void on_exit_last(int status, void *unused) {
  (void)unused;
  note_status((uint8_t)status);
  if (!recording_is_on()) explain_unreported();
  if (!recording_is_on()) {
    handover_nothing();
    return;
  }
  recording_end();
  exit_finish_programs_part();
  hand_over_alone();
}

void ending_expect(void) { __cxa_at_quick_exit(end_now, NULL); }

/* A handler that is registered now runs after the destructors of all other modules, and so after their last events. */
void ending_begin(bool is_isolated) {
  if (!is_isolated && on_exit(on_exit_last, NULL) == 0) return;
  /* The program is not over, so it cannot be stopped. */
  explain_unreported();
  if (!recording_is_on()) return;
  recording_end();
  handover_spool();
}

static const struct hook rows[] = {{"_{exit,Exit}", 0, ENTRY_UNNOTED, NULL, before_exit_call, FOR_ANY}, {0}};

const struct hook_table ending_hooks = {rows, {"_exit", "_Exit"}, is_any_module};
