/* The program's loaded modules, and which of them are runtimes. Use under the library's lock. */
#pragma once
#include "process/image.h"

enum module_trait {
  MODULE_LIBGOMP = 1, /* under any name */
  MODULE_OMPT = 2,    /* an OpenMP runtime that reports through OMPT */
  MODULE_OFFLOAD = 4, /* libomptarget */
  MODULE_OPENACC = 8,
  MODULE_GCC_PLUGIN = 16,
  MODULE_DUALPROF = 32,
  MODULE_MPI = 1024,
  MODULE_MPI_BINDING = 2048, /* its Fortran interface */
  MODULE_RUNTIME = MODULE_LIBGOMP | MODULE_OMPT | MODULE_OFFLOAD | MODULE_OPENACC | MODULE_MPI | MODULE_MPI_BINDING,
};

struct module {
  struct image image;
  struct module *next; /* in the loader's order */
  char *path;
  uint64_t identity;
  uint32_t id;
  unsigned traits;
  bool is_program;
  bool cited;
  bool prepared; /* its imports are redirected; cleared if it may have been loaded anew */
  bool present;
  char build_id[BUILD_ID_TEXT_SIZE];
};

extern struct module *modules;

/* Brings the list up to date; cheap when nothing was loaded. */
void modules_refresh(void);
struct module *module_at(const void *address);
/* The same, for a site: notes the module in the spool if this is its first. */
const struct module *module_to_cite(const void *address);
/* For a frame. It leaves the loader alone, so a signal handler that has the lock may call it. */
void module_cite_by_id(uint32_t id);
/* Opens the program even if it has been replaced. */
const char *module_file(const struct module *module);
/* NULL until the recording starts; a sample may cite a module before that. */
extern void (*on_cited_module_unloaded)(uint32_t id);
void modules_forget_in_child(void);

struct address_range {
  uintptr_t start;
  uintptr_t size;
};

enum { MAX_RUNTIME_RANGES = 32 };
extern struct address_range runtime_ranges[MAX_RUNTIME_RANGES];
extern size_t runtime_range_count;

/* Whether this is code of a runtime, or our own, and so no place to show to a user. Needs no lock. */
HOT_INLINE bool in_runtime(const void *address) {
  for (size_t i = 0, count = LOAD(runtime_range_count); i < count; i++) {
    if ((uintptr_t)address - runtime_ranges[i].start < LOAD(runtime_ranges[i].size)) return true;
  }
  return false;
}
