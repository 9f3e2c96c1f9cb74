/* All that the library exports. Of several copies in a process the first to run owns the recording, and the others
 * pass every call on to it. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "acc_prof/acc_prof.h"
#include "annotations/kokkos.h"
#include "annotations/nvtx.h"
#include "annotations/ranges.h"
#include "borrow/guard.h"
#include "cuda/cuda.h"
#include "ending.h"
#include "gomp/hooks.h"
#include "interpose/prepare.h"
#include "mpi/hooks.h"
#include "ompt/ompt.h"
#include "record/control.h"
#include "record/recording.h"
#include "sampling/sampling.h"

/* Copies of different versions may meet, so this only ever grows at its end. */
struct owner {
  void (*modules_loaded)(void);
  struct omp_tool *(*start_ompt)(unsigned version, const char *runtime);
  void (*attach_openacc)(oacc_register *register_callback);
  int (*attach_nvtx)(const void *(*get_export_table)(uint32_t id));
  void (*range_begin)(const char *name, size_t length, const char *file, const char *function, int line,
                      const void *return_address);
  void (*range_end)(void);
  void (*pause)(void);
  void (*resume)(void);
};

/* The loader gives all copies the same instance of a unique symbol, even copies that were loaded locally. */
extern EXPORT const struct owner *dualprof_owner;
__asm__(
    ".pushsection .bss\n.globl dualprof_owner\n.type dualprof_owner, %gnu_unique_object\n.size dualprof_owner, 8\n"
    ".balign 8\ndualprof_owner: .zero 8\n.popsection");

static const struct hook_table *const hook_tables[] = {
    &gomp_hooks,   &gomp_plugin_hooks, &ompt_hooks,        &ompt_offload_hooks,
    &nvtx_hooks,   &mpi_hooks,         &mpi_fortran_hooks, &mpi_python_hooks,
    &ending_hooks, &sampling_hooks,    &blocking_hooks,    &kokkos_hooks,
    NULL};

static void modules_loaded(void) {
  GUARDED;
  if (!hooks_are_needed()) return;
  recording_expect_events();
  sampling_start();
  nvtx_announce();
  cuda_announce();
  hooks_prepare_modules(hook_tables, acc_attach_to_libgomp);
}

static const struct owner self = {modules_loaded, ompt_start, acc_attach,    nvtx_attach,
                                  range_begin,    range_end,  control_pause, control_resume};

static void flush_devices(void) {
  ompt_flush_devices();
  cuda_flush();
}

static void load(void) {
  GUARDED;
  recording_load();
  ending_expect();
  control_flush_devices = flush_devices;
}

/* A runtime may call us before our constructor has run. */
static const struct owner *owner(void) {
  static pthread_once_t loaded = PTHREAD_ONCE_INIT;
  const struct owner *found = LOAD(dualprof_owner);
  if (LIKELY(found)) return found;
  pthread_once(&loaded, load);
  return __atomic_compare_exchange_n(&dualprof_owner, &found, &self, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ? &self
                                                                                                                : found;
}

/* Loaded into a namespace of dlmopen's, which has no global scope, and a C library whose exit handlers never run. */
static bool is_isolated;

/* A runtime loads its tool locally. In the global scope the other model's runtime, and later modules, find us too. */
static void become_global(void) {
  GUARDED;
  Dl_info own;
  Lmid_t namespace = LM_ID_BASE;
  void *handle = dladdr(&self, &own) ? dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (handle) dlinfo(handle, RTLD_DI_LMID, &namespace);
  is_isolated = namespace != LM_ID_BASE;
  if (handle && !is_isolated) dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  dlerror();
}

__attribute__((constructor)) static void on_load(void) {
  if (owner() == &self) become_global();
  owner()->modules_loaded();
}

__attribute__((destructor)) static void on_unload(void) {
  if (LOAD(dualprof_owner) == &self) ending_begin(is_isolated);
}

/* Each module's start-up code calls this, if anything defines it, just before the module's own constructors. Hooking
 * dlopen would come too late for those, and would change the caller's search path. The C library is the first to
 * start, and nothing works before it has. */
EXPORT void __gmon_start__(void) {
  /* A program may clear its environment later. */
  if (LOAD(dualprof_owner) || environ) owner()->modules_loaded();
}

EXPORT struct omp_tool *ompt_start_tool(unsigned version, const char *runtime) {
  return owner()->start_ompt(version, runtime);
}

EXPORT void acc_register_library(oacc_register *register_callback, oacc_register *unregister_callback, void *lookup) {
  (void)unregister_callback, (void)lookup;
  owner()->attach_openacc(register_callback);
}

EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id)) {
  return owner()->attach_nvtx(get_export_table);
}

/* NVIDIA's driver calls this as it starts. The owner names itself for that, so there is nothing to pass on. */
EXPORT int InitializeInjection(void) {
  if (owner() == &self) cuda_start();
  return 1;
}

EXPORT void dualprof_v1_range_begin(const char *name, size_t length, const char *file, const char *function, int line) {
  owner()->range_begin(name, length, file, function, line, NULL);
}

EXPORT void dualprof_v1_range_end(void) { owner()->range_end(); }
EXPORT void dualprof_v1_pause(void) { owner()->pause(); }
EXPORT void dualprof_v1_resume(void) { owner()->resume(); }
