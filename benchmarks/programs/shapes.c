// The same regions on few threads, on threads that come and go, or in many processes. Usage: shapes SHAPE REGIONS
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 300 };

static void flat(long regions) {
  while (regions--) {
#pragma omp parallel num_threads(2)
    __asm__ volatile("" ::: "memory");
  }
}

// libgomp starts a new thread for each inner team.
static void nested(long regions) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  flat(regions / 2);
}

static int children(long regions) {
  for (int child = 0; child < CHILDREN; child++) {
    pid_t pid = fork();
    if (pid == 0) {
      flat(regions / CHILDREN);
      return 0;
    }
    if (pid < 0 || waitpid(pid, NULL, 0) < 0) return 1;
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  long regions = strtol(argv[2], NULL, 10);
  if (strcmp(argv[1], "children") == 0) return children(regions);
  (strcmp(argv[1], "nested") == 0 ? nested : flat)(regions);
  return 0;
}
