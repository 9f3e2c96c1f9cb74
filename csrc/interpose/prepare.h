/* Finds the imports to hook in each module, and redirects them. */
#pragma once
#include "interpose/binding.h"
#include "process/modules.h"

/* The hooks that one source of events has for one kind of importer. */
struct hook_table {
  const struct hook *rows; /* the last is empty */
  const char *prefixes[5]; /* every name that a row matches has one of them */
  bool (*serves)(const struct module *importer);
  bool of_runtime; /* the names are a runtime's, but a program may have its own of the same */
  /* In place of rows, for names that are too many to list; answers an empty hook for the others. */
  struct hook (*make_hook)(const char *name);
  bool of_c_library; /* only the C library's own functions of these names are hooked */
};

/* The program's own modules, as opposed to runtimes. */
bool is_programs_module(const struct module *importer);
bool is_any_module(const struct module *importer);

/* Whether a runtime is loaded, without which nothing is hooked. */
bool hooks_are_needed(void);
/* Redirects the imports of the modules loaded since the last call; `tables` ends with NULL. Call it only when the
 * loader has relocated all that it loaded: from a constructor. `found_libgomp` is told of each new libgomp. */
void hooks_prepare_modules(const struct hook_table *const tables[], void (*found_libgomp)(const struct image *));
