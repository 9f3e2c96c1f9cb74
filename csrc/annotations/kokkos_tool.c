#include "annotations/kokkos_tool.h"

#include "annotations/ranges.h"
#include "interpose/binding.h"

void *kokkos_next[KOKKOS_EVENTS];

/* A program may replace one callback of a pair, or pop what it never pushed. */
static THREAD_LOCAL size_t open_kernels, open_regions;

static void begin_kernel(enum kokkos_event event, const char *callee, const char *label, uint32_t device,
                         uint64_t *id) {
  void (*next)(const char *, uint32_t, uint64_t *) = kokkos_next[event];
  if (next) next(label, device, id);
  open_kernels++;
  range_begin_in_library(label, callee);
}

static void end_kernel(enum kokkos_event event, uint64_t id) {
  void (*next)(uint64_t) = kokkos_next[event];
  if (open_kernels) open_kernels--, range_end();
  if (next) next(id);
}

static void begin_for(const char *label, uint32_t device, uint64_t *id) {
  begin_kernel(BEGIN_FOR, "Kokkos::parallel_for", label, device, id);
}

static void begin_reduce(const char *label, uint32_t device, uint64_t *id) {
  begin_kernel(BEGIN_REDUCE, "Kokkos::parallel_reduce", label, device, id);
}

static void begin_scan(const char *label, uint32_t device, uint64_t *id) {
  begin_kernel(BEGIN_SCAN, "Kokkos::parallel_scan", label, device, id);
}

static void end_for(uint64_t id) { end_kernel(END_FOR, id); }
static void end_reduce(uint64_t id) { end_kernel(END_REDUCE, id); }
static void end_scan(uint64_t id) { end_kernel(END_SCAN, id); }

static void push_region(const char *name) {
  void (*next)(const char *) = kokkos_next[PUSH_REGION];
  if (next) next(name);
  open_regions++;
  range_begin_in_library(name, "Kokkos::Profiling::pushRegion");
}

static void pop_region(void) {
  void (*next)(void) = kokkos_next[POP_REGION];
  if (open_regions) open_regions--, range_end();
  if (next) next();
}

/* Otherwise Kokkos waits for all devices around each kernel. */
static void request_settings(uint32_t count, bool *requires_global_fencing) {
  if (count > 0) *requires_global_fencing = false;
}

#define SETTER(name, argument) "_ZN6Kokkos5Tools12Experimental" name "_callbackEPFv" argument "E"

const struct kokkos_callback kokkos_callbacks[KOKKOS_EVENTS] = {
    [BEGIN_FOR] = {"kokkosp_begin_parallel_for", SETTER("31set_begin_parallel_for", "PKcjPm"), WRAP(begin_for)},
    [END_FOR] = {"kokkosp_end_parallel_for", SETTER("29set_end_parallel_for", "m"), WRAP(end_for)},
    [BEGIN_REDUCE] = {"kokkosp_begin_parallel_reduce", SETTER("34set_begin_parallel_reduce", "PKcjPm"),
                      WRAP(begin_reduce)},
    [END_REDUCE] = {"kokkosp_end_parallel_reduce", SETTER("32set_end_parallel_reduce", "m"), WRAP(end_reduce)},
    [BEGIN_SCAN] = {"kokkosp_begin_parallel_scan", SETTER("32set_begin_parallel_scan", "PKcjPm"), WRAP(begin_scan)},
    [END_SCAN] = {"kokkosp_end_parallel_scan", SETTER("30set_end_parallel_scan", "m"), WRAP(end_scan)},
    [PUSH_REGION] = {"kokkosp_push_profile_region", SETTER("24set_push_region", "PKc"), WRAP(push_region)},
    [POP_REGION] = {"kokkosp_pop_profile_region", SETTER("23set_pop_region", "v"), WRAP(pop_region)},
    [REQUEST_SETTINGS] = {"kokkosp_request_tool_settings",
                          SETTER("34set_request_tool_settings", "jP25Kokkos_Tools_ToolSettings"),
                          WRAP(request_settings)},
};
