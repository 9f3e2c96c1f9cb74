// Two kernels on the stand-in. Its argument is a tool's library, or "own" for a callback of the program's.
#include <unistd.h>

#include <cstring>

#include "Kokkos_Standin.hpp"

static void announce(const char *label, uint32_t, uint64_t *) { printf("own tool: %s\n", label); }
static void show_variable() { puts(getenv("KOKKOS_TOOLS_LIBS") ? "variable is set" : "variable is unset"); }

int main(int count, char **arguments) {
  bool has_own_tool = count > 1 && strcmp(arguments[1], "own") == 0;
  show_variable();
  if (has_own_tool) Kokkos::Tools::Experimental::set_begin_parallel_for_callback(announce);
  Kokkos::initialize(count > 1 && !has_own_tool ? arguments[1] : nullptr);
  show_variable();
  for (int step = 0; step < 2; step++) Kokkos::parallel_for("fill", 2, [](int) { usleep(1); });  // @fill
  Kokkos::parallel_for("smooth", 2, [](int i) { usleep(i * 100000); });                          // @smooth
  printf("error: %s\n", count > 1 || getenv("KOKKOS_TOOLS_LIBS") || !dlerror() ? "none" : "left over");
}
