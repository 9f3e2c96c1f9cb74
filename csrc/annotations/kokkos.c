/* Kokkos is often linked into the program, so what shows it is that it asks for its tool's variable as it starts. Then
 * we register as a program's own tool would. A library that the user names replaces that, and we stand before it. */
#include "annotations/kokkos.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "annotations/kokkos_tool.h"
#include "borrow/guard.h"
#include "process/symbol_table.h"
#include "spool/messages.h"

static const char variable[] = "KOKKOS_TOOLS_LIBS", older_variable[] = "KOKKOS_PROFILE_LIBRARY";
static const char has_tool_symbol[] = "_ZN6Kokkos5Tools20profileLibraryLoadedEv";
static const char callbacks_symbol[] = "_ZN6Kokkos5Tools12ExperimentalL17current_callbacksE";

static void *tool_library; /* the first that was searched; a tool may load others */
static bool is_attached;

/* What one module holds of Kokkos. */
struct kokkos {
  const void *asker; /* the code that read the variable */
  bool is_asker;
  bool is_stripped;
  bool has_callbacks;
  bool (*has_tool)(void);
  void (*setters[KOKKOS_EVENTS])(void (*)(void));
};

static void note_symbol(void *context, const char *name, void *address, size_t size) {
  struct kokkos *kokkos = context;
  if ((uintptr_t)kokkos->asker - (uintptr_t)address < size) kokkos->is_asker |= strcasestr(name, "kokkos") != NULL;
  if (strncmp(name, "_ZN6Kokkos5Tools", strlen("_ZN6Kokkos5Tools")) != 0) return;
  if (strcmp(name, has_tool_symbol) == 0) kokkos->has_tool = address;
  for (size_t i = 0; i < KOKKOS_EVENTS; i++) {
    if (strcmp(name, kokkos_callbacks[i].setter) == 0) kokkos->setters[i] = address;
  }
  /* Link-time optimization leaves only this variable, under a longer name. */
  if (strncmp(name, callbacks_symbol, strlen(callbacks_symbol)) != 0) return;
  for (size_t i = 0; i < size; i++) kokkos->has_callbacks |= ((const char *)address)[i] != 0;
}

static struct kokkos find_kokkos(const struct module *module, const void *asker) {
  struct kokkos kokkos = {.asker = asker, .has_tool = image_lookup(&module->image, has_tool_symbol)};
  for (size_t i = 0; i < KOKKOS_EVENTS; i++) {
    kokkos.setters[i] = image_lookup(&module->image, kokkos_callbacks[i].setter);
  }
  if (!kokkos.has_tool || !kokkos.setters[BEGIN_FOR]) {
    kokkos.is_stripped = !symbol_table_visit(module, note_symbol, &kokkos) && !kokkos.has_tool;
  }
  return kokkos;
}

static bool register_callbacks(const struct kokkos *kokkos) {
  for (size_t i = 0; i < REQUEST_SETTINGS; i++) {
    if (!kokkos->setters[i]) return false;
  }
  for (size_t i = 0; i < KOKKOS_EVENTS; i++) {
    if (kokkos->setters[i]) kokkos->setters[i](kokkos_callbacks[i].function);
  }
  return true;
}

static bool loads_tools(const struct image *image) {
  const char *name = kokkos_callbacks[BEGIN_FOR].name;
  for (const ElfW(Phdr) *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
    if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R) continue;
    /* The compiler may have copied the name's start into the code, in pieces. */
    if (memmem((const void *)(image->base + segment->p_vaddr), segment->p_filesz, name, strlen("kokkosp_")))
      return true;
  }
  return false;
}

static const char *own_path(void) {
  LOCKED;
  return module_at((const void *)own_path)->path;
}

/* The linker may have dropped the functions that register. Then Kokkos alone is told that the variable names us, but
 * only if it surely has no callbacks of the program's, which loading a library would erase. */
static void *before_getenv(struct call *call) {
  static THREAD_LOCAL bool asked_for_older; /* as Kokkos does first */
  const char *name = (const char *)call->registers[0];
  bool follows_older = asked_for_older;
  asked_for_older = strcmp(name, older_variable) == 0;
  if (!asked_for_older && strcmp(name, variable) != 0) return NULL;
  LOCKED;
  const struct module *module = module_at(call->origin.return_address), *self = module_at((const void *)own_path);
  if (!module || tool_library) return NULL;
  struct kokkos kokkos = find_kokkos(module, call->origin.return_address);
  if (!asked_for_older && !follows_older && !kokkos.is_asker) return NULL;
  if (kokkos.has_callbacks || (kokkos.has_tool && kokkos.has_tool())) {
    if (!is_attached) remark("kokkos_labels", "Kokkos's kernels have no labels: the program registers its own tool");
    return NULL;
  }
  is_attached |= register_callbacks(&kokkos);
  if (is_attached || asked_for_older) return NULL;
  if (getenv(variable) || getenv(older_variable) || !self || self->is_program || !loads_tools(&module->image)) {
    return NULL;
  }
  if (kokkos.is_stripped) {
    remark("kokkos_labels", "Kokkos's kernels have no labels, since %s is stripped; set %s=%s", module->path, variable,
           self->path);
    return NULL;
  }
  is_attached = true;
  return (void *)own_path;
}

/* A kernel's callback makes Kokkos fence, which a tool that watches fences must not see more often than without us. */
static bool may_add_callbacks(void *tool, enum kokkos_event event) {
  if (event == REQUEST_SETTINGS) {
    for (size_t i = 0; i < KOKKOS_EVENTS; i++) {
      if (dlsym(tool, kokkos_callbacks[i].name)) return false;
    }
    return true;
  }
  bool has_pair = dlsym(tool, kokkos_callbacks[event & ~1U].name) && dlsym(tool, kokkos_callbacks[event | 1U].name);
  return has_pair || !dlsym(tool, "kokkosp_begin_fence");
}

static void *look_up_callback(void *tool, enum kokkos_event event) {
  GUARDED;
  bool is_ours = may_add_callbacks(tool, event);
  void *theirs = dlsym(tool, kokkos_callbacks[event].name);
  if (!is_ours) return theirs;
  dlerror();
  kokkos_next[event] = theirs;
  return (void *)kokkos_callbacks[event].function;
}

static void *before_dlsym(struct call *call) {
  void *tool = (void *)call->registers[0];
  const char *name = (const char *)call->registers[1];
  if (tool == RTLD_DEFAULT || tool == RTLD_NEXT || strncmp(name, "kokkosp_", strlen("kokkosp_")) != 0) return NULL;
  LOCKED;
  if (!tool_library) tool_library = tool;
  for (size_t i = 0; i < KOKKOS_EVENTS && tool == tool_library; i++) {
    if (strcmp(name, kokkos_callbacks[i].name) != 0) continue;
    call->registers[1] = i;
    return (void *)look_up_callback;
  }
  return NULL;
}

static bool may_hold_kokkos(const struct module *importer) {
  const struct image *image = &importer->image;
  return is_programs_module(importer) && (image_lookup(image, has_tool_symbol) || image_import(image, "dlopen").slot);
}

static const struct hook rows[] = {
    {"getenv", 0, ENTRY_UNNOTED, NULL, before_getenv, FOR_ANY},
    {"dlsym", 0, ENTRY_UNNOTED, NULL, before_dlsym, FOR_ANY},
    {0},
};

const struct hook_table kokkos_hooks = {rows, {"getenv", "dlsym"}, may_hold_kokkos};
