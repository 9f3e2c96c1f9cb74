#include "interpose/prepare.h"

#include <string.h>

#include "borrow/guard.h"
#include "interpose/targets.h"
#include "process/code.h"
#include "process/modules.h"
#include "spool/messages.h"
#include "spool/settings.h"

static unsigned loaded_traits(void) {
  unsigned traits = 0;
  for (const struct module *module = modules; module; module = module->next) traits |= module->traits;
  return traits;
}

/* For a function that another tool interposes, the libgomp behind it. */
static const struct module *runtime_behind(const void *target) {
  const struct module *definer = module_at(target);
  if (definer && definer->traits & MODULE_RUNTIME) return definer;
  for (const struct module *module = modules; module; module = module->next) {
    if (module->traits & (MODULE_LIBGOMP | MODULE_OMPT)) return module;
  }
  return NULL;
}

static struct runtime describe_runtime(const struct module *module) {
  if (!module || !(module->traits & MODULE_LIBGOMP)) return (struct runtime){0};
  return (struct runtime){.base = module->image.start,
                          .thread_number = (int (*)(void))image_lookup(&module->image, "omp_get_thread_num"),
                          .team_size = (int (*)(void))image_lookup(&module->image, "omp_get_num_threads"),
                          .openacc_thread = (void **(*)(void))image_lookup(&module->image, "GOMP_PLUGIN_goacc_thread"),
                          .is_plain_libgomp = !(module->traits & MODULE_OMPT)};
}

bool is_programs_module(const struct module *importer) { return !importer->traits || importer->is_program; }
bool is_any_module(const struct module *importer) { return importer != NULL; }

static bool has_prefix(const struct hook_table *table, const char *name) {
  for (const char *const *prefix = table->prefixes; *prefix; prefix++) {
    if (!**prefix || (name[0] == **prefix && strncmp(name, *prefix, strlen(*prefix)) == 0)) return true;
  }
  return false;
}

/* An empty row shields its names from the rows after it. */
static bool is_empty(const struct hook *hook) {
  return !hook->kind && !hook->traits && !hook->wrapper && !hook->before;
}

/* GCC gives a function a new version when it changes what the function takes. */
static bool is_newer_version(const char *version) {
  return version && name_matches("{GOMP,OMP,GOACC}_*", version) &&
         !name_matches("{GOMP,OMP}_{1.0,2.0,3.0,3.1,4.0,4.0.1,4.5,5.0,5.0.1,5.1}", version) &&
         !name_matches("GOACC_2.0{,.1,.2}", version);
}

/* A runtime that is loaded globally later must not get the module's other calls, once some are tied to this one. */
static void bind_now(const struct module *importer, const struct import *import) {
  if (!image_holds(&importer->image, *import->slot)) return;
  void *target = target_of(importer, import);
  LOCKED;
  const struct module *definer = target ? module_at(target) : NULL;
  if (definer && definer->traits & MODULE_RUNTIME) image_write_slot(&importer->image, import->slot, target);
}

/* A program's own function or variable may have a name that a row matches. Outside a runtime, a definition can only be
 * another tool's stand-in for the runtime's. `acc_` is too common a prefix to trust even that far. */
static bool is_runtimes(const char *name, const void *target) {
  const struct module *definer = module_at(target);
  if (definer && definer->traits & MODULE_RUNTIME && !definer->is_program) return true;
  if (strncmp(name, "acc_", 4) == 0) return false;
  for (const struct module *module = modules; module; module = module->next) {
    if (module->traits & MODULE_RUNTIME && image_lookup(&module->image, name)) return true;
  }
  return false;
}

static void redirect(const struct module *importer, const struct import *import, const struct hook *hook,
                     const struct hook_table *table) {
  void *target = target_of(importer, import);
  LOCKED;
  if (!target || (table->of_runtime && !is_runtimes(import->name, target))) return;
  if (table->of_c_library && code_at((uintptr_t)target).owner != DP_OF_SYSTEM) return;
  const struct module *owner = importer->traits & MODULE_LIBGOMP ? importer : runtime_behind(target);
  struct runtime runtime = describe_runtime(owner);
  if (hook->traits & ENTRY_OF_CHUNKS && !(runtime.is_plain_libgomp && settings.loop_detail)) return;
  const char *version = hook->wrapper || hook->before ? image_import_version(&importer->image, import) : NULL;
  if (hook->traits & ENTRY_UNKNOWN || is_newer_version(version)) {
    if (!runtime.is_plain_libgomp) return;
    remark("unknown_entry",
           "the program calls %s%s%s, which this version does not know; calls of such entry points are left alone, so "
           "their constructs are missing, and waiting in them counts as work",
           import->name, version ? "@" : "", version ? version : "");
    return;
  }
  void *stub = binding_stub(hook, import->name, target, &runtime, hook->scope == FOR_ANY || runtime.is_plain_libgomp);
  if (!image_write_slot(&importer->image, import->slot, stub)) {
    warn("unhooked", "constructs in %s may be missing: its imports cannot be redirected: %m", importer->path);
  }
}

struct preparation {
  struct module importer;
  const struct hook_table *const *tables;
};

static void prepare_import(void *context, const struct import *import) {
  const struct preparation *preparation = context;
  const struct module *importer = &preparation->importer;
  bool is_runtimes_name = false;
  for (const struct hook_table *const *each = preparation->tables; *each; each++) {
    const struct hook_table *table = *each;
    if (!has_prefix(table, import->name) || !table->serves(importer)) continue;
    if (!*import->slot || is_stub(*import->slot)) return;
    is_runtimes_name |= table->of_runtime;
    struct hook made = table->make_hook ? table->make_hook(import->name) : (struct hook){0};
    const struct hook *hook = table->make_hook ? &made : hook_for(table->rows, import->name);
    if (hook && !is_empty(hook)) redirect(importer, import, hook, table);
  }
  if (is_runtimes_name && !importer->is_program) bind_now(importer, import);
}

/* Takes a copy, because the list may change while the lock is not held. */
static bool take_unprepared(struct module *copy) {
  LOCKED;
  for (struct module *module = modules; module; module = module->next) {
    if (module->prepared) continue;
    module->prepared = true;
    *copy = *module;
    return true;
  }
  return false;
}

bool hooks_are_needed(void) {
  LOCKED;
  modules_refresh();
  return loaded_traits() & MODULE_RUNTIME;
}

/* Registering with it again would take its lock, which the caller may hold: a callback may load a library. */
static bool is_known_libgomp(const struct module *module) {
  void **slot = module->traits & MODULE_LIBGOMP ? image_import(&module->image, "dlsym").slot : NULL;
  return slot && is_stub(*slot);
}

void hooks_prepare_modules(const struct hook_table *const tables[], void (*found_libgomp)(const struct image *)) {
  struct preparation preparation = {.tables = tables};
  for (const struct module *module = &preparation.importer; take_unprepared(&preparation.importer);) {
    if (module->traits & MODULE_DUALPROF || is_known_libgomp(module)) continue;
    image_visit_imports(&module->image, prepare_import, &preparation);
    if (module->traits & MODULE_LIBGOMP) found_libgomp(&module->image);
  }
}
