// Usage: deep KIND. Recurses through one kind of construct, and prints the stack's bytes for each level.
#include <omp.h>

#include <cstdio>
#include <string>

static const int LEVELS = 200;
static char *bottom;
static std::string kind;
static int order;

struct Copied {
  Copied() = default;
  __attribute__((noinline)) Copied(const Copied &other) : value(other.value) {}
  int value = 1;
};

static void descend(int depth);

static void through_tasks(int depth) {
  int payload[100] = {depth - 1};
  Copied copied;
  if (kind == "task") {
#pragma omp task
    descend(depth - 1);
  } else if (kind == "undeferred") {  // NOLINT(bugprone-branch-clone): the clauses differ
#pragma omp task if (0) firstprivate(payload)
    {
      descend(payload[0]);
      if (payload[0] != depth - 1) std::puts("failed");
    }
  } else if (kind == "copied") {
#pragma omp task if (0) firstprivate(copied)
    descend(depth - copied.value);
  } else {
#pragma omp task if (0) depend(inout : order)
    descend(depth - 1);
  }
#pragma omp taskwait
}

static void descend(int depth) {
  if (depth == 0) {
    bottom = static_cast<char *>(__builtin_frame_address(0));
  } else if (kind == "parallel") {
#pragma omp parallel num_threads(1)
    descend(depth - 1);
  } else if (kind == "taskloop") {
#pragma omp taskloop
    for (int i = 0; i < 1; i++) descend(depth - 1);
  } else if (kind == "taskgroup") {
#pragma omp taskgroup
#pragma omp task
    descend(depth - 1);
  } else {
    through_tasks(depth);
  }
}

int main(int, char **argv) {
  kind = argv[1];
  char *top = static_cast<char *>(__builtin_frame_address(0));
#pragma omp parallel num_threads(1)
  descend(LEVELS);
  std::printf("%ld\n", (top - bottom) / LEVELS);
}
