// Faults in shapes that examples/ lacks. The argument picks one. Sleeping stands for work, and a slow thread begins
// it only once the other is ready to wait, so a busy machine does not shorten the wait.
#include <omp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static void work(int milliseconds) { usleep(1000 * milliseconds); }

static atomic_int signals;

static void await_signals(int count) {
  while (signals < count) work(1);
}

// With two threads: both have started when it returns.
static void meet(void) {
  signals++;
  await_signals(2);
}

static void alternating(void) {
#pragma omp parallel
  for (int step = 0; step < 6; step++) {
    if (omp_get_thread_num() == step % 2) {
      await_signals(step + 1);
      work(80);
    } else {
      signals++;
    }
#pragma omp barrier  // @alternating
  }
}

static void second_loop(void) {
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 20; i++) work(5);
#pragma omp for schedule(dynamic)  // @second_loop
    for (int i = 0; i < 4; i++) {
      signals++;
      if (i < 3) continue;
      await_signals(4);
      work(400);
    }
#pragma omp single
    work(1);
  }
}

static void single(void) {
#pragma omp parallel
  {
    meet();
#pragma omp single  // @single
    work(400);
    work(50);
  }
}

static void holder(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel
  {
    if (omp_get_thread_num() == 0) omp_set_lock(&lock);  // @holder
    meet();
    if (omp_get_thread_num() == 1) omp_set_lock(&lock);
    work(omp_get_thread_num() == 0 ? 300 : 1);
    omp_unset_lock(&lock);
    work(omp_get_thread_num() == 0 ? 1 : 300);
  }
  omp_destroy_lock(&lock);
}

static void awaited(void) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 10; i++) {
#pragma omp task  // @awaited
    work(40);
#pragma omp task
    work(2);
#pragma omp taskwait
  }
}

static void descend(int depth) {
  if (depth == 0) return;
#pragma omp task  // @recursive
  {
    work(40);
    descend(depth - 1);
  }
}

static void recursive(void) {
#pragma omp parallel
#pragma omp single
  descend(10);
}

// More tasks than libgomp queues, beside a line of independent ones.
static void long_chain(void) {
  int link = 0;
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 300; i++) {
#pragma omp task depend(inout : link) untied  // @long_chain
    work(2 + link);
    if (i % 30) continue;
#pragma omp task
    work(3);
  }
}

// A region of one thread comes last, so that the trace reaches that far while the worker still sleeps.
static void alone_until_exit(void) {
#pragma omp parallel
  work(20);
  work(400);
#pragma omp parallel num_threads(1)
  work(1);
}

static void alone_until_kill(void) {
  alone_until_exit();
  raise(SIGKILL);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } shapes[] = {
      {"alternating", alternating},
      {"second_loop", second_loop},
      {"single", single},
      {"holder", holder},
      {"awaited", awaited},
      {"recursive", recursive},
      {"long_chain", long_chain},
      {"alone_until_exit", alone_until_exit},
      {"alone_until_kill", alone_until_kill},
  };
  for (size_t i = 0; argc == 2 && i < sizeof shapes / sizeof *shapes; i++) {
    if (strcmp(argv[1], shapes[i].name) == 0) shapes[i].run();
  }
  return 0;
}
