// Finds its tool as Kokkos 4 does, under the same symbols, and has one kind of kernel.
#pragma once
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define EXTERNAL __attribute__((noinline))

struct Kokkos_Tools_ToolSettings {
  bool requires_global_fencing;
};

namespace Kokkos {
namespace Tools {
namespace Experimental {
using Begin = void (*)(const char *, uint32_t, uint64_t *);
using End = void (*)(uint64_t);
using Push = void (*)(const char *);
using Pop = void (*)();
using Request = void (*)(uint32_t, Kokkos_Tools_ToolSettings *);

static struct {
  Begin begin_parallel_for, begin_parallel_reduce, begin_parallel_scan, begin_fence;
  End end_parallel_for, end_parallel_reduce, end_parallel_scan;
  Push push_region;
  Pop pop_region;
  Request request_tool_settings;
} current_callbacks;

#define SETTER(name, Type) \
  EXTERNAL void set_##name##_callback(Type callback) { current_callbacks.name = callback; }
SETTER(begin_parallel_for, Begin)
SETTER(begin_parallel_reduce, Begin)
SETTER(begin_parallel_scan, Begin)
SETTER(end_parallel_for, End)
SETTER(end_parallel_reduce, End)
SETTER(end_parallel_scan, End)
SETTER(push_region, Push)
SETTER(pop_region, Pop)
SETTER(request_tool_settings, Request)
}  // namespace Experimental

EXTERNAL bool profileLibraryLoaded() { return Experimental::current_callbacks.begin_parallel_for; }
}  // namespace Tools

static auto &callbacks = Tools::Experimental::current_callbacks;
static Kokkos_Tools_ToolSettings settings = {true};

template <class Callback>
void look_up(void *tool, const char *name, Callback &callback) {
  callback = reinterpret_cast<Callback>(dlsym(tool, name));
}

EXTERNAL void initialize(const char *chosen) {
  const char *older = getenv("KOKKOS_PROFILE_LIBRARY"), *newer = getenv("KOKKOS_TOOLS_LIBS");
  const char *library = chosen ? chosen : newer ? newer : older;
  if (void *tool = library ? dlopen(library, RTLD_NOW | RTLD_GLOBAL) : nullptr) {
    look_up(tool, "kokkosp_begin_parallel_for", callbacks.begin_parallel_for);
    look_up(tool, "kokkosp_end_parallel_for", callbacks.end_parallel_for);
    look_up(tool, "kokkosp_begin_fence", callbacks.begin_fence);
    look_up(tool, "kokkosp_request_tool_settings", callbacks.request_tool_settings);
  }
  if (callbacks.request_tool_settings) callbacks.request_tool_settings(1, &settings);
}

inline void fence_for_tool() {
  uint64_t id;
  if (settings.requires_global_fencing && callbacks.begin_fence) callbacks.begin_fence("for the tool", 0, &id);
}

template <class Body>
void parallel_for(const char *label, int count, Body body) {
  uint64_t id = 0;
  if (callbacks.begin_parallel_for) fence_for_tool(), callbacks.begin_parallel_for(label, 0, &id);
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < count; i++) body(i);
  if (callbacks.end_parallel_for) fence_for_tool(), callbacks.end_parallel_for(id);
}
}  // namespace Kokkos
