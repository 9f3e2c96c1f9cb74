#include "interpose/unreported.h"

#include <string.h>

#include "borrow/guard.h"
#include "interpose/binding.h"
#include "process/modules.h"
#include "record/thread.h"
#include "spool/messages.h"

static void find_unhooked(void *found, const struct import *import) {
  if (strncmp(import->name, "GOMP_parallel", 13) == 0 && *import->slot && !is_stub(*import->slot))
    *(bool *)found = true;
}

/* The loader tells us of a new module through a symbol that a program built with -pg takes for itself. */
static bool was_loaded_unseen(const struct module *module) {
  bool found = false;
  if (!module->prepared && !module->traits) image_visit_imports(&module->image, find_unhooked, &found);
  return found && !sightings.ompt_active;
}

/* Its messages survive stripping. The imports spare nearly all other modules the search. */
static bool contains_libgomp(const struct module *module) {
  static const char message[] = "\nlibgomp: ";
  const struct image *image = &module->image;
  if (module->traits && !module->is_program) return false;
  if (!image_import(image, "pthread_attr_setaffinity_np").slot || !image_import(image, "pthread_create").slot) {
    return false;
  }
  for (const ElfW(Phdr) *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
    bool is_constant = segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R;
    const void *start = (const void *)(image->base + segment->p_vaddr);
    if (is_constant && memmem(start, segment->p_filesz, message, sizeof message - 1)) return true;
  }
  return false;
}

static void warn_of_unreached_modules(void) {
  LOCKED;
  modules_refresh();
  for (const struct module *module = modules; module; module = module->next) {
    if (was_loaded_unseen(module)) {
      warn("unhooked", "the OpenMP constructs in %s were not recorded: it was loaded unseen, as under -pg",
           module->path);
    } else if (contains_libgomp(module)) {
      warn("static_runtime",
           "OpenMP constructs in %s were not recorded: libgomp is linked statically into it. Link it with the shared "
           "libgomp.so.1",
           module->path);
    } else {
      continue;
    }
    thread_ensure();
    return; /* starting the recording may have changed the list */
  }
}

void explain_unreported(void) {
  GUARDED;
  warn_of_unreached_modules();
  if (bindings_left_to_ompt() && !sightings.ompt_active) {
    warn("no_ompt",
         "OpenMP events were not recorded: the runtime did not start this tool. It does not when the program has an "
         "OMPT tool of its own, when OMP_TOOL=disabled, or when it was built without OMPT");
  } else if (bindings_used(ENTRY_TARGET) && !sightings.target_reported) {
    warn("no_target_events",
         "the program has target constructs, but the runtime reported none: kernels and transfers are not recorded. "
         "They ran on the host; or the library was not preloaded and the loader cannot find the name libomp.so (use "
         "`dualprof run` or LD_PRELOAD); or this libomptarget has no OMPT");
  } else if (sightings.ompt_finalized && last_call_has(ENTRY_IDENT) && !last_call_has(ENTRY_TARGET)) {
    warn("after_finalize", "OpenMP constructs that ran after the runtime shut its tools down were not recorded");
  } else {
    return;
  }
  thread_ensure();
}
