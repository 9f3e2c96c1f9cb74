// Usage: descriptors HOW. One thread records while another uses descriptors; prints how often that one was surprised.
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static volatile long sink, done;

static void record_many(void) {
  for (int i = 0; i < 300000; i++) {
#pragma omp critical  // @critical
    sink++;
  }
}

static int surprise(const char *how) {
  if (!strcmp(how, "closed")) return write(STDIN_FILENO, "log\n", 4) > 0;
  if (!strcmp(how, "listing")) {
    int open_ones = 0;
    for (int file = 3; file < 64; file++) open_ones += fcntl(file, F_GETFD) >= 0;
    return open_ones;
  }
  int file = open("/dev/null", O_RDONLY);
  return (close(file) != 0) + (file != STDIN_FILENO);
}

static void set_limit(rlim_t count) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, limit.rlim_max});
}

int main(int argc, char **argv) {
  long surprises = 0;
  close(STDIN_FILENO);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    while (argc == 2 && !done) surprises += surprise(argv[1]);
  } else {
    record_many();
    done = 1;
  }
  if (argc > 2) {
    set_limit(!strcmp(argv[1], "none-allowed") ? 0 : 100);
    while (!strcmp(argv[1], "all-used") && open("/dev/null", O_RDONLY) >= 0) continue;
    if (!strcmp(argv[1], "renamed")) surprises = rename("out", "moved");
    record_many();
    set_limit(200);
    record_many();
  }
  printf("%ld\n", surprises);
}
