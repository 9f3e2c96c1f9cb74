// A user's Kokkos tool, which prints what it is told. With ONLY_FENCES it knows no kernels.
#include <stdint.h>
#include <stdio.h>

#ifndef ONLY_FENCES
void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id) {
  static uint64_t last = 40;
  *id = ++last;
  printf("tool: %s begins on %u\n", label, device);
}

void kokkosp_end_parallel_for(uint64_t id) { printf("tool: %d ends\n", (int)id); }
#endif

void kokkosp_begin_fence(const char *name, uint32_t device, uint64_t *id) {
  *id = device;
  printf("tool: fence %s\n", name);
}
