#include "cuda/callers.h"

#include <errno.h>
#include <stdio.h>

#include "borrow/guard.h"
#include "cuda/library.h"
#include "process/unwind.h"

enum { DEEPEST_CALL = 64, MOST_CALLERS = 12 };

/* A number that no site has, which the stacks of the runtimes' own calls find. */
static uint32_t runtimes_own;

/* Unless the library was preloaded, it is not told when others are loaded. */
static COLD void find_module(struct unwinder *unwinder) {
  LOCKED;
  modules_refresh();
  unwinder->code = code_at(unwinder->address);
}

static size_t unwind(const void *frames[DEEPEST_CALL]) {
  int saved_errno = errno;
  struct unwinder unwinder;
  size_t count = 0;
  unwind_from_here(&unwinder);
  do {
    if (!unwinder.code.module) find_module(&unwinder);
    frames[count++] = (const void *)(unwinder.address + 1);
  } while (count < DEEPEST_CALL && unwind_step(&unwinder) == UNWIND_MORE);
  errno = saved_errno;
  return count;
}

static bool is_between(const struct module *module) {
  return !module || module->traits & MODULE_DUALPROF || is_way_to_driver(module);
}

/* What these call in turn, such as MPI's transports, is not the user's code either. */
static bool works_for_caller(const struct module *module) {
  return module && !module->is_program && (module->traits & MODULE_MPI || is_cuda_library(module));
}

static bool reports_its_operations(const struct module *module) {
  return !module->is_program && module->traits & (MODULE_GCC_PLUGIN | MODULE_OFFLOAD | MODULE_OPENACC);
}

/* nvcc links CUDA's runtime into the program and puts stubs before each kernel. Only the debug information tells which
 * frame is the user's, so the site lists those that follow in its module. */
static const char *attributes_of(const struct operation *operation, const void *const frames[], size_t count) {
  static char text[64 + MOST_CALLERS * 24];
  const struct module *module = count ? module_at(frames[0]) : NULL;
  int used = snprintf(text, sizeof text, "{\"timing\":\"%s\",\"callers\":\"",
                      operation->timing == TIMING_WHOLE ? "whole" : "enqueue");
  for (size_t i = 1; module && i < smaller(count, MOST_CALLERS) && image_holds(&module->image, frames[i]); i++) {
    used += snprintf(text + used, sizeof text - (size_t)used, " %lu", (uintptr_t)frames[i] - module->image.base);
  }
  snprintf(text + used, sizeof text - (size_t)used, "\"}");
  return text;
}

static COLD uint32_t add_site(uint64_t key, const struct operation *operation, const void *const frames[],
                              size_t count) {
  LOCKED;
  size_t passed = count;
  while (passed > 0 && !works_for_caller(module_at(frames[passed - 1]))) passed--;
  frames += passed, count -= passed;
  while (count > 0 && is_between(module_at(frames[0]))) frames++, count--;
  if (count && reports_its_operations(module_at(frames[0])) && operation->kind != DP_KERNEL) {
    return runtimes_own = site_add_number(key, runtimes_own);
  }
  while (count > 0 && (in_runtime(frames[0]) || is_between(module_at(frames[0])))) frames++, count--;
  uint32_t site = site_get(&(struct site){.kind = operation->kind,
                                          .model = DP_CUDA,
                                          .role = count ? DP_ADDRESS_RETURN : DP_ADDRESS_NONE,
                                          .address = count ? frames[0] : NULL,
                                          .name = operation->name,
                                          .attributes = attributes_of(operation, frames, count)});
  return site ? site_add_number(key, site) : 0;
}

/* The whole stack is the key, so that only a new one needs the list of modules and its lock. */
uint32_t callers_site(const struct operation *operation) {
  if (control_is_paused()) return 0;
  const void *frames[DEEPEST_CALL];
  size_t count = unwind(frames);
  uint64_t key = site_key(operation->kind, hash_bytes(frames, count * sizeof frames[0]), hash_text(operation->name));
  uint32_t site;
  if (!site_find(key, &site)) site = add_site(key, operation, frames, count);
  return site == LOAD(runtimes_own) ? 0 : site;
}
