/* Resource limits that leave the program all that it needs. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "common.h"

enum { MB = 1 << 20 };

/* Returns the limit that held before. */
static rlim_t set_limit(int resource, rlim_t value) {
  struct rlimit limit;
  getrlimit(resource, &limit);
  CHECK(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}) == 0);
  return limit.rlim_cur;
}

static void with_limit(work_function work, int resource, rlim_t value) {
  rlim_t before = set_limit(resource, value);
  work();
  CHECK(set_limit(resource, before) == value);
}

void without_descriptors(work_function work) { with_limit(work, RLIMIT_NOFILE, 3); }
void without_new_processes(work_function work) { with_limit(work, RLIMIT_NPROC, 1); }
void with_file_size(work_function work, long bytes) { with_limit(work, RLIMIT_FSIZE, bytes); }
void limit_file_size(long bytes) { set_limit(RLIMIT_FSIZE, bytes); }

static size_t mapped_bytes(void) {
  char pages[32] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(fgets(pages, sizeof pages, file));
  fclose(file);
  return strtoul(pages, NULL, 10) * getpagesize();
}

/* A thread needs its stack, and on libomp an arena of malloc's. The profiler's allowance is less than one arena. */
void with_address_space(work_function work, int threads) {
  size_t wanted = 256UL * MB, allowance = 48UL * MB, for_thread = (ON_LIBOMP ? 72UL : 5UL) * MB;
  rlim_t before = set_limit(RLIMIT_AS, mapped_bytes() + threads * for_thread + allowance + wanted);
  work();
  void *memory = mmap(NULL, wanted, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  set_limit(RLIMIT_AS, before);
  CHECK(memory != MAP_FAILED);
  if (memory != MAP_FAILED) munmap(memory, wanted);
}
