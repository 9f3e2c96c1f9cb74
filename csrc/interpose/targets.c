#include "interpose/targets.h"

#include <dlfcn.h>
#include <string.h>

#include "borrow/guard.h"

enum { MAX_DEPENDENCIES = 1024 };

/* In stubs.S: calls a function without arguments as the module's own code would. */
void hook_call_slot(void **slot);

struct symbol {
  const char *name;
  const char *version;
};

static void *definition_in(const struct module *module, struct symbol symbol) {
  return module ? image_lookup_version(&module->image, symbol.name, symbol.version) : NULL;
}

static void *definition_beside(const void *address, struct symbol symbol) {
  LOCKED;
  return definition_in(module_at(address), symbol);
}

static const struct module *module_named(const char *name) {
  for (const struct module *module = modules; module; module = module->next) {
    const char *slash = strrchr(module->path, '/');
    if (strcmp(image_soname(&module->image), name) == 0 || strcmp(module->path, name) == 0 ||
        (slash && strcmp(slash + 1, name) == 0)) {
      return module;
    }
  }
  return NULL;
}

static bool is_among(const struct module *const list[], size_t count, const struct module *module) {
  while (count > 0 && list[count - 1] != module) count--;
  return count > 0;
}

/* Breadth first, as the loader searches. */
static void *definition_in_dependencies(const struct module *root, struct symbol symbol) {
  LOCKED;
  static const struct module *queue[MAX_DEPENDENCIES];
  queue[0] = root;
  for (size_t next = 0, count = 1; next < count; next++) {
    const struct image *image = &queue[next]->image;
    void *address = definition_in(queue[next], symbol);
    if (address) return address;
    for (const ElfW(Dyn) *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
      const struct module *needed = entry->d_tag == DT_NEEDED ? module_named(image->strings + entry->d_un.d_val) : NULL;
      if (needed && count < MAX_DEPENDENCIES && !is_among(queue, count, needed)) queue[count++] = needed;
    }
  }
  return NULL;
}

/* The first definition in the loader's order; `count` gets how many there are. */
static void *first_definition(struct symbol symbol, size_t *count) {
  LOCKED;
  void *first = NULL;
  *count = 0;
  for (const struct module *module = modules; module; module = module->next) {
    void *address = definition_in(module, symbol);
    *count += address != NULL;
    if (!first) first = address;
  }
  return first;
}

/* A program that is not position-independent stands in for the functions whose address it takes. */
static bool is_programs_stand_in(const void *address, const char *name) {
  LOCKED;
  return image_holds(&modules->image, address) && !image_lookup(&modules->image, name);
}

/* dlsym ignores versions, and dlvsym passes over a definition that has none; the loader does neither. */
static void *global_definition(struct symbol symbol) {
  size_t count;
  void *found = dlsym(RTLD_DEFAULT, symbol.name);
  if (found && is_programs_stand_in(found, symbol.name)) return first_definition(symbol, &count);
  if (found) found = definition_beside(found, symbol);
  if (!found && symbol.version) found = dlvsym(RTLD_DEFAULT, symbol.name, symbol.version);
  if (!found) dlerror();
  return found;
}

/* Only the loader knows a module's scope: RTLD_DEEPBIND, or the library that brought it in. A harmless call makes it
 * bind a query, and the runtime that it chose is the module's for good. NULL if that is the global one. */
static void *address_in_private_runtime(const struct module *importer) {
  struct import query = image_import(&importer->image, "omp_get_thread_num");
  if (!query.slot || !*query.slot) return NULL;
  struct symbol symbol = {query.name, image_import_version(&importer->image, &query)};
  void *global = global_definition(symbol);
  bool is_defined = global || definition_in_dependencies(importer, symbol);
  if (is_defined && image_holds(&importer->image, *query.slot)) hook_call_slot(query.slot);
  return *query.slot == global ? NULL : *query.slot;
}

void *target_of(const struct module *importer, const struct import *import) {
  void *bound = *import->slot;
  if (!image_holds(&importer->image, bound) && !is_programs_stand_in(bound, import->name)) return bound;
  struct symbol symbol = {import->name, image_import_version(&importer->image, import)};
  size_t count;
  void *found = first_definition(symbol, &count);
  if (count <= 1 || importer->is_program) return found;
  found = definition_beside(address_in_private_runtime(importer), symbol);
  if (!found) found = global_definition(symbol);
  return found ? found : definition_in_dependencies(importer, symbol);
}
