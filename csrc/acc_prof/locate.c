#include "acc_prof/locate.h"

#include <stdio.h>

#include "borrow/guard.h"
#include "process/unwind.h"

enum { DEEPEST_CALL = 16, ATTRIBUTES_SIZE = 512 };

struct place acc_place_by_unwinding(void) {
  GUARDED;
  struct unwinder unwinder;
  unwind_from_here(&unwinder);
  /* A runtime that is linked into the program has a dispatcher and an entry point between us and the caller. */
  int unmarked_frames = 2;
  for (int depth = 0; depth < DEEPEST_CALL; depth++) {
    const void *address = (const void *)(unwinder.address + 1);
    if (unwinder.code.owner == DP_OF_RUNTIME) unmarked_frames = 0;
    if (!in_runtime(address) && unmarked_frames-- <= 0) return (struct place){address, DP_ADDRESS_RETURN, NULL, NULL};
    if (unwind_step(&unwinder) != UNWIND_MORE) break;
  }
  return (struct place){.role = DP_ADDRESS_NONE};
}

static void format_attributes(char attributes[ATTRIBUTES_SIZE], struct acc_event event, enum timing timing) {
  static const char *const endings[] = {
      [TIMING_WHOLE] = "}", [TIMING_ENQUEUE] = ",\"timing\":\"enqueue\"}", [TIMING_NONE] = ",\"timing\":\"none\"}"};
  const struct oacc_prof_info *prof = event.prof;
  const struct {
    const char *name;
    int value;
    int least_known;
  } fields[] = {
      {"version", prof->version, 1},
      {"parent_construct", event.details->parent_construct, 0},
      {"implicit", event.details->implicit, 0},
      {"device_type", prof->device_type, 0},
      {"device", prof->device_number, 0},
      {"device_api", event.api->valid_bytes ? event.api->device_api : -1, 0},
      {"vendor", event.api->vendor, 0},
      {"end_line", prof->end_line_no, 1},
      {"function_line", prof->func_line_no, 1},
      {"function_end_line", prof->func_end_line_no, 1},
  };
  int used = snprintf(attributes, ATTRIBUTES_SIZE, "{\"event\":%d", prof->event_type);
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (fields[i].value < fields[i].least_known) continue;
    used += snprintf(attributes + used, ATTRIBUTES_SIZE - (size_t)used, ",\"%s\":%d", fields[i].name, fields[i].value);
  }
  snprintf(attributes + used, ATTRIBUTES_SIZE - (size_t)used, "%s", endings[timing]);
}

uint32_t acc_operation_site(struct acc_event event, const struct operation *operation) {
  uint64_t subject = hash_pair(hash_text(operation->name), (uint64_t)operation->parent << 8 | operation->timing);
  uint64_t key = site_key(operation->kind, subject, acc_variant(event));
  uint32_t site = 0;
  if (!operation->parent || site_find(key, &site)) return site;
  GUARDED;
  char attributes[ATTRIBUTES_SIZE];
  format_attributes(attributes, event, operation->timing);
  return site_add(key, &(struct site){.kind = operation->kind,
                                      .model = DP_OPENACC,
                                      .role = DP_ADDRESS_NONE,
                                      .parent = operation->parent,
                                      .name = operation->name,
                                      .attributes = attributes});
}

uint32_t acc_add_site(uint64_t key, struct acc_event event, const struct place *place, enum dp_kind kind,
                      const char *name) {
  GUARDED;
  const struct oacc_prof_info *prof = event.prof;
  char attributes[ATTRIBUTES_SIZE];
  format_attributes(attributes, event, TIMING_WHOLE);
  bool has_source = prof->src_file && prof->line_no > 0;
  return place_add_site(key, place,
                        (struct site){.kind = kind,
                                      .model = DP_OPENACC,
                                      .name = name,
                                      .file = has_source ? prof->src_file : NULL,
                                      .line = has_source ? prof->line_no : 0,
                                      .function = prof->func_name,
                                      .attributes = attributes});
}
