#include "record/place.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "borrow/guard.h"
#include "record/span.h"
#include "spool/messages.h"

__attribute__((used)) THREAD_LOCAL struct call last_call; /* the hooks write it from assembler */
struct sightings sightings;

/* What clang passes to its runtime. With -g the text is ";file;function;line;column;;". */
struct ident {
  int32_t reserved[4];
  const char *source;
};

static const char *source_of(const struct ident *ident) {
  static const char unknown[] = ";unknown;";
  const char *source = ident ? ident->source : NULL;
  return source && source[0] == ';' && strncmp(source, unknown, sizeof unknown - 1) != 0 ? source : NULL;
}

struct place place_after_tail_call(const struct thread *thread, const void *ident, const char *callee) {
  if (source_of(ident)) return (struct place){ident, DP_ADDRESS_DATA, ident, callee};
  for (uint32_t depth = thread->slot.depth; depth-- > 0;) {
    const struct dp_frame *frame = &thread->frames[depth];
    if (frame->kind != DP_TASK && frame->kind != DP_IMPLICIT_TASK && frame->kind != DP_COMPUTE) continue;
    enum dp_address_role role;
    const void *address = site_address(frame->site, &role);
    if (!address || role == DP_ADDRESS_DATA) break;
    return (struct place){address, role == DP_ADDRESS_ENTRY ? DP_ADDRESS_TAIL : DP_ADDRESS_INSIDE, NULL, callee};
  }
  return (struct place){NULL, DP_ADDRESS_NONE, NULL, callee};
}

/* From the right, since a file's name may hold a semicolon. */
static void split_source(char *source, struct site *site) {
  enum { FUNCTION, LINE, COLUMN, FIELDS = 5 };
  char *fields[FIELDS];
  for (int i = FIELDS - 1; i >= 0; i--) {
    char *separator = strrchr(source + 1, ';');
    if (!separator) return;
    *separator = '\0';
    fields[i] = separator + 1;
  }
  site->file = source + 1;
  site->function = fields[FUNCTION];
  site->line = (int)strtol(fields[LINE], NULL, 10);
}

/* Adds where the call that passed a body returns to, if that lies in the body's module. */
static const char *with_call(const char *attributes, const void *body) {
  static char extended[1024];
  const struct module *module = module_to_cite(body);
  const void *call = last_call.origin.return_address;
  if (!module || !image_holds(&module->image, call)) return attributes;
  snprintf(extended, sizeof extended, "{\"call\":%lu%s%s", (uintptr_t)call - module->image.base, attributes ? "," : "}",
           attributes ? attributes + 1 : "");
  return extended;
}

uint32_t place_add_site(uint64_t key, const struct place *place, struct site site) {
  LOCKED;
  static char source[2 * PATH_MAX]; /* a worker's stack may be tiny */
  site.address = place->address;
  site.role = place->role;
  site.callee = place->callee;
  if (place->role == DP_ADDRESS_ENTRY) site.attributes = with_call(site.attributes, place->address);
  if (source_of(place->ident)) {
    snprintf(source, sizeof source, "%s", source_of(place->ident));
    split_source(source, &site);
  }
  return site_add(key, &site);
}

static uint32_t plain_site(struct place place, enum dp_kind kind, enum dp_model model, const char *name) {
  uint64_t key = place_key(place, kind, (uintptr_t)name + model);
  uint32_t site;
  if (LIKELY(site_find(key, &site))) return site;
  return place_add_site(key, &place, (struct site){.kind = kind, .model = model, .name = name});
}

uint32_t place_site(struct place place, enum dp_kind kind, enum dp_model model, const char *name) {
  uint32_t site = plain_site(place, kind, model, name);
  return has_callers(kind, place.role) ? site_for_caller(this_thread, site, kind) : site;
}

struct plain_site site_of_new_or_tail_call(const struct thread *thread, enum dp_kind kind, const char *name) {
  struct place place = place_of_last_call(thread);
  return (struct plain_site){plain_site(place, kind, DP_OPENMP, name), place.role};
}

bool place_note_error(struct thread *thread, struct place place, const char *message, size_t length) {
  char text[256];
  snprintf(text, sizeof text, "%.*s", message ? (int)smaller(length, sizeof text) : 0, message ? message : "");
  struct site site = {.kind = DP_ERROR, .role = place.role, .address = place.address, .name = text};
  return span_instant(thread, DP_ERROR, site_get(&site));
}

void iteration_wait_begin(void) {
  WRITING(thread);
  if (!thread) return;
  span_begin(thread, DP_OTHER_SYNC, site_of_call(thread, DP_OTHER_SYNC, "ordered depend"));
}

void iteration_wait_end(void) {
  WRITING_END(thread);
  if (thread) span_end(thread, DP_OTHER_SYNC);
}

const char *unknown_type_name(int value) {
  static struct {
    int value;
    char name[20];
  } known[64];
  static size_t known_count;
  for (size_t i = 0, count = LOAD(known_count); i < count; i++) {
    if (known[i].value == value) return known[i].name;
  }
  LOCKED;
  remark("unknown_value",
         "the runtime reported a kind of construct or operation that this version does not know; it is listed under "
         "its number, as in \"type %d\"",
         value);
  size_t next = known_count;
  if (next == COUNT_OF(known)) return "unknown type";
  known[next].value = value;
  snprintf(known[next].name, sizeof known[next].name, "type %d", value);
  PUBLISH(known_count, next + 1);
  return known[next].name;
}
