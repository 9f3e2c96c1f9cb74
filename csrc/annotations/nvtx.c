#include "annotations/nvtx.h"

#include <string.h>
#include <wchar.h>

#include "annotations/ranges.h"
#include "borrow/environment.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "process/modules.h"

enum { ASCII_MESSAGE = 1, WIDE_MESSAGE = 2, REGISTERED_MESSAGE = 3 };
/* What NVTX answers without a tool, so that the program sees no change. */
enum { NO_PUSH_POP_TRACKING = -2 };

struct attributes {
  uint16_t version, size;
  uint32_t category, color_type, color, payload_type, reserved;
  uint64_t payload;
  int32_t message_type;
  const void *message;
};

/* The older library passes each call on to the injected tool, which we are too; that takes the mark away. */
static THREAD_LOCAL bool in_imported_call;
/* Otherwise a registered string is another tool's handle, and no text. */
static bool attached;

static bool is_passed_on(void) {
  bool was_marked = in_imported_call;
  in_imported_call = false;
  return was_marked;
}

/* As UTF-8, whatever the program's locale. */
static void narrow_text(const wchar_t *wide, char text[MAX_RANGE_NAME + 1]) {
  size_t used = 0;
  for (; *wide && used + 4 <= MAX_RANGE_NAME; wide++) {
    uint32_t code = (uint32_t)*wide;
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text[used++] = (char)(following ? 0xff80U >> following | code >> 6 * following : code);
    while (following-- > 0) text[used++] = (char)(0x80 | (code >> 6 * following & 0x3f));
  }
  text[used] = '\0';
}

static int push(int type, const void *message, const void *return_address) {
  char narrow[MAX_RANGE_NAME + 1] = "";
  bool is_text = type == ASCII_MESSAGE || (type == REGISTERED_MESSAGE && LOAD(attached));
  const char *name = message && is_text ? message : narrow;
  if (message && type == WIDE_MESSAGE) narrow_text(message, narrow);
  if (!is_passed_on()) range_begin(name, strlen(name), NULL, NULL, 0, return_address);
  return NO_PUSH_POP_TRACKING;
}

static int push_attributes(const struct attributes *attributes, const void *return_address) {
  bool whole = attributes && attributes->size >= sizeof *attributes;
  return push(whole ? attributes->message_type : 0, whole ? attributes->message : NULL, return_address);
}

/* Injected calls come from NVTX's own inline functions, whose lines would say nothing. */
static int on_push_ascii(const char *name) { return push(ASCII_MESSAGE, name, NULL); }
static int on_push_wide(const wchar_t *name) { return push(WIDE_MESSAGE, name, NULL); }
static int on_push(const struct attributes *attributes) { return push_attributes(attributes, NULL); }

static int on_domain_push(const void *domain, const struct attributes *attributes) {
  (void)domain;
  return on_push(attributes);
}

static int on_pop(void) {
  if (!is_passed_on()) range_end();
  return NO_PUSH_POP_TRACKING;
}

static const char *on_register_string(const void *domain, const char *text) {
  (void)domain;
  return text ? memory_copy_text(text) : NULL;
}

static const char *on_register_wide_string(const void *domain, const wchar_t *wide) {
  char text[MAX_RANGE_NAME + 1] = "";
  if (wide) narrow_text(wide, text);
  return on_register_string(domain, text);
}

/* Domains are not told apart, but NVTX's wrappers take a null one to mean that no tool listens. */
static const void *on_create_domain(const void *name) {
  static const char domain;
  (void)name;
  return &domain;
}

int nvtx_attach(const void *(*get_export_table)(uint32_t id)) {
  enum { CALLBACKS_TABLE = 1, CORE = 1, CORE2 = 5 };
  static const struct {
    int module;
    unsigned index;
    void (*function)(void);
  } callbacks[] = {
      {CORE, 8, WRAP(on_push)},
      {CORE, 9, WRAP(on_push_ascii)},
      {CORE, 10, WRAP(on_push_wide)},
      {CORE, 11, WRAP(on_pop)},
      {CORE2, 4, WRAP(on_domain_push)},
      {CORE2, 5, WRAP(on_pop)},
      {CORE2, 10, WRAP(on_register_string)},
      {CORE2, 11, WRAP(on_register_wide_string)},
      {CORE2, 12, WRAP(on_create_domain)},
      {CORE2, 13, WRAP(on_create_domain)},
  };
  const struct {
    size_t size;
    int (*get_slots)(int module, void (****slots)(void), unsigned *count);
  } *table = get_export_table(CALLBACKS_TABLE);
  if (!table || table->size < sizeof *table) return 0;
  for (size_t i = 0; i < COUNT_OF(callbacks); i++) {
    void (***slots)(void) = NULL;
    unsigned count = 0;
    if (table->get_slots(callbacks[i].module, &slots, &count) && callbacks[i].index < count &&
        slots[callbacks[i].index]) {
      *slots[callbacks[i].index] = callbacks[i].function;
    }
  }
  PUBLISH(attached, true);
  return 1;
}

void nvtx_announce(void) {
  LOCKED;
  const struct module *self = module_at((const void *)nvtx_announce);
  if (self && !self->is_program) environment_add("NVTX_INJECTION64_PATH", self->path);
}

/* A signal handler may call this, so all that it needs comes in registers. */
static int imported_call(const void *argument, const struct binding *binding, const void *return_address) {
  bool was_inside = is_passed_on();
  const char *variant = strstr(binding->entry.name, "Range") + strlen("Range");
  if (strcmp(variant, "Pop") == 0) {
    on_pop();
  } else if (strcmp(variant, "PushEx") == 0) {
    push_attributes(argument, return_address);
  } else {
    push(strcmp(variant, "PushW") == 0 ? WIDE_MESSAGE : ASCII_MESSAGE, argument, return_address);
  }
  in_imported_call = true;
  int result = ((int (*)(const void *))binding->target)(argument);
  in_imported_call = was_inside;
  return result;
}

static void *before_imported_call(struct call *call) {
  call->registers[1] = (uintptr_t)binding_of(call);
  call->registers[2] = (uintptr_t)call->origin.return_address;
  return (void *)imported_call;
}

static const struct hook rows[] = {
    {"nvtxRange{PushA,PushW,PushEx,Pop}", DP_RANGE, ENTRY_UNNOTED, NULL, before_imported_call, FOR_ANY},
    {"roctxRange{PushA,Pop}", DP_RANGE, ENTRY_UNNOTED, NULL, before_imported_call, FOR_ANY},
    {0}};

const struct hook_table nvtx_hooks = {rows, {"nvtxRange", "roctxRange"}, is_programs_module};
