// Three kernels on real Kokkos, of which one is uneven. With an argument it registers a tool of its own.
#if __has_include(<Kokkos_Core.hpp>)  // The linter has none.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>

static void announce(const char *label, uint32_t, uint64_t *) { std::printf("own tool: %s\n", label); }

KOKKOS_INLINE_FUNCTION double churn(double value, int steps) {
  for (int step = 0; step < steps; step++) value = value * 0.999 + 0.001;
  return value;
}

int main(int count, char **arguments) {
  if (count > 1 && arguments[1][0] != '-') Kokkos::Tools::Experimental::set_begin_parallel_for_callback(announce);
  std::printf("variable: %s\n", std::getenv("KOKKOS_TOOLS_LIBS") ? "set" : "unset");
  Kokkos::ScopeGuard guard(count, arguments);
  const int size = 2000;
  Kokkos::View<double *> values("values", size);
  auto fill = KOKKOS_LAMBDA(int i) { values(i) = churn(i, 300); };
  auto smooth = KOKKOS_LAMBDA(int i) { values(i) = churn(values(i), i < size / 2 ? 0 : 6000); };
  auto add = KOKKOS_LAMBDA(int i, double &sum) { sum += churn(values(i), 300); };
  double total = 0;
  Kokkos::Profiling::pushRegion("steps");  // @steps
  for (int step = 0; step < 10; step++) {
    Kokkos::parallel_for("fill", size, fill);                             // @fill
    if (step % 2 == 0) Kokkos::parallel_for("smooth", size, smooth);      // @smooth
    if (step % 5 == 0) Kokkos::parallel_reduce("add", size, add, total);  // @add
  }
  Kokkos::Profiling::popRegion();
  std::printf("%.3f\n", total);
}
#endif
