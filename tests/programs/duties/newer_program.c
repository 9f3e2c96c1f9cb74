// Usage: newer_program PLUGIN. Calls newer_libgomp.c as its compiler would.
#include <stddef.h>

void GOMP_parallel(void (*body)(void *), void *data);
void GOMP_barrier_ext(int kind);
void GOMP_taskwait(int first, int second);
void offload(const char *path);

static void body(void *plugin) {
  GOMP_barrier_ext(2);
  GOMP_taskwait(3, 4);
  offload(plugin);
}

int main(int argc, char **argv) {
  GOMP_parallel(body, argv[argc - 1]);
  return 0;
}
