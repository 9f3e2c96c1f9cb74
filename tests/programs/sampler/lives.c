// Ways in which processes and threads begin, spend their time and end.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "dualprof.h"

BURNER(first)
BURNER(second)
BURNER(third)

static void meet(void) {
#pragma omp parallel num_threads(2)
  NO_TAIL_CALL;
}

static int split(void) {
#pragma omp parallel num_threads(2)
  {
    first(240);
    second(120);
    third(40);
  }
  return 0;
}

static int killed(void) {
  first(60);
  meet();
  second(60);
  return raise(SIGKILL);
}

static int without_events(void) {
  first(300);
  return 0;
}

static int briefly(void) {
  first(20);
  return 0;
}

KEPT static void borrower(void) {
  void *library = dlopen("libm.so.6", RTLD_NOW);
  double (*cosine)(double) = (double (*)(double))dlsym(library, "cos");
  for (double end = cpu_ms() + 60; cpu_ms() < end;) {
    for (int i = 0; i < 200000; i++) cosine(i);
  }
  dlclose(library);
}

static int unloading(void) {
  borrower();
  if (dlopen("libm.so.6", RTLD_NOW | RTLD_NOLOAD) || !dlopen("libresolv.so.2", RTLD_NOW)) return 1;
  meet();
  return 0;
}

static int family(void) {
  meet();
  first(60);
  if (fork() == 0) {
    dualprof_range_begin("child");
    second(60);
    dualprof_range_end();
    exit(0);
  }
  wait(NULL);
  return execl("/proc/self/exe", "lives", "successor", NULL);
}

static int successor(void) {
  meet();
  third(60);
  return 0;
}

static int pausing(void) {
  first(60);
  dualprof_pause();
  second(60);
  dualprof_resume();
  third(60);
  return 0;
}

static void *brief_thread(void *unused) {
  first(1);
  return unused;
}

static int brief_threads(void) {
  meet();
  for (int i = 0; i < 300; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, brief_thread, NULL);
    pthread_join(thread, NULL);
  }
  return 0;
}

KEPT static void sleeper(void) {
  for (int i = 0; i < 20; i++) usleep(10000);
}

KEPT static void reader(void) {
  int ends[2];
  char byte = 0;
  if (pipe(ends) != 0) abort();
  if (fork() == 0) _exit(usleep(200000) + (write(ends[1], &byte, 1) != 1));
  if (read(ends[0], &byte, 1) != 1) abort();
}

KEPT static void toucher(void) {
  enum { PAGES = 2000, PAGE = 4096 };
  for (int round = 0; round < 20; round++) {
    volatile char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++) pages[i * PAGE] = 1;
    munmap((void *)pages, (size_t)PAGES * PAGE);
  }
}

// The worker sleeps in its runtime all the while.
static int kinds_of_time(void) {
  meet();
  sleeper();
  reader();
  toucher();
#pragma omp parallel num_threads(2)
  first(30);
  return 0;
}

static int crowded(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
#pragma omp parallel num_threads(2)
  {
    sched_setaffinity(0, sizeof one, &one);
#pragma omp barrier
    first(100);
  }
  return 0;
}

static volatile int is_ready;

KEPT static void spinner(void) {
  while (!is_ready) {
  }
}

static int spinning(void) {
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    spinner();
#pragma omp section
    {
      first(150);
      is_ready = 1;
    }
  }
  return 0;
}

int main(int count, char **arguments) {
  static const struct mode modes[] = {{"split", split},
                                      {"killed", killed},
                                      {"without-events", without_events},
                                      {"briefly", briefly},
                                      {"unloading", unloading},
                                      {"family", family},
                                      {"successor", successor},
                                      {"pausing", pausing},
                                      {"brief-threads", brief_threads},
                                      {"kinds-of-time", kinds_of_time},
                                      {"crowded", crowded},
                                      {"spinning", spinning}};
  RUN_MODE(modes, count > 1 ? arguments[1] : "");
}
