// Looks for the sampler's marks on it. Each mode ends with 0 if it found none.
#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "burn.h"

#define EXPECT(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

BURNER(burn)
BURNER(unsampled)

static int waits() {
  for (double end = cpu_ms() + 150; cpu_ms() < end;) {
    const timespec moment = {0, 1000};
    EXPECT(nanosleep(&moment, nullptr) == 0);
    EXPECT(ppoll(nullptr, 0, &moment, nullptr) == 0);
    errno = EDOM;
    burn(0.1);
    EXPECT(errno == EDOM);
  }
  return 0;
}

static volatile sig_atomic_t seen[NSIG];

static void note(int number) { seen[number] = seen[number] + 1; }

static int signals() {
  for (int number = 1; number < NSIG; number++) signal(number, note);
  const itimerval every = {{0, 10000}, {0, 10000}};
  setitimer(ITIMER_PROF, &every, nullptr);
  burn(100);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  burn(50);
  const timespec no_time = {0, 0};
  for (int number; (number = sigtimedwait(&all, nullptr, &no_time)) > 0;) EXPECT(number == SIGPROF);
  for (int number = 1; number < NSIG; number++) EXPECT((seen[number] > 0) == (number == SIGPROF));
  return 0;
}

static char *handlers_stack;

static void on_own_stack(int /*number*/) {
  handlers_stack = static_cast<char *>(__builtin_frame_address(0));
  burn(20);
}

static int signal_stacks() {
  static char memory[64 << 10];
  stack_t old;
  EXPECT(sigaltstack(nullptr, &old) == 0 && old.ss_flags == SS_DISABLE && !old.ss_sp && !old.ss_size);
  stack_t own = {memory, 0, sizeof memory};
  EXPECT(sigaltstack(&own, &old) == 0 && old.ss_flags == SS_DISABLE);
  struct sigaction action = {};
  action.sa_handler = on_own_stack;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  raise(SIGUSR1);
  EXPECT(handlers_stack > memory && handlers_stack < memory + sizeof memory);
  own.ss_size = 1;
  EXPECT(sigaltstack(&own, nullptr) == -1 && errno == ENOMEM);
  own.ss_size = 12 << 10;
  EXPECT(sigaltstack(&own, nullptr) == 0);
  unsampled(30);
  own.ss_flags = SS_DISABLE;
  EXPECT(sigaltstack(&own, &old) == 0 && old.ss_sp == memory);
  EXPECT(sigaltstack(nullptr, &old) == 0 && old.ss_flags == SS_DISABLE);
  burn(30);
  return 0;
}

static void *fill_stack(void * /*unused*/) {
  enum { LEFT = 512 };
  pthread_attr_t attributes;
  void *bottom;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &bottom, &size);
  burn(1);
  void *filler = alloca(static_cast<char *>(__builtin_frame_address(0)) - static_cast<char *>(bottom) - LEFT);
  __asm__ volatile("" : : "r"(filler) : "memory");
  burn(60);
  NO_TAIL_CALL;
  return nullptr;
}

static int full_stack() {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 128 << 10);
  EXPECT(pthread_create(&thread, &attributes, fill_stack, nullptr) == 0);
  return pthread_join(thread, nullptr);
}

// The C library tells the other threads with the sampler's own signal.
static int identities() {
#pragma omp parallel num_threads(2)
  for (int i = 0; i < 30; i++) {
    burn(1);
    EXPECT(setgid(getgid()) == 0);
  }
  // Bursts as short as those can all fall between ticks. This shows that sampling has outlived them.
  burn(30);
  return 0;
}

static int count_descriptors() {
  int count = 0;
  DIR *folder = opendir("/proc/self/fd");
  EXPECT(folder);
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static int descriptors() {
  burn(40);
  printf("%d\n", count_descriptors());
  return 0;
}

static int execs() {
  for (int i = 0; i < 30; i++) {
    if (fork() == 0) {
      burn(1 + i % 4);
      _exit(execl("/bin/true", "true", nullptr));
    }
    int status;
    EXPECT(wait(&status) > 0 && status == 0);
  }
  burn(30);
  return 0;
}

static int visit(dl_phdr_info * /*info*/, size_t /*size*/, void * /*data*/) {
  for (int i = 0; i < 2000; i++) NO_TAIL_CALL;
  return 0;
}

// All of these hold the loader's locks or the allocator's, or take code away.
static int loaders() {
#pragma omp parallel num_threads(3)
  for (double end = cpu_ms() + 100; cpu_ms() < end;) {
    try {
      throw std::runtime_error(std::string(100, 'x'));
    } catch (const std::exception &) {
      void *library = dlopen("libresolv.so.2", RTLD_NOW);
      EXPECT(library);
      dlclose(library);
    }
    dl_iterate_phdr(visit, nullptr);
  }
  burn(30);
  return 0;
}

int main(int count, char **arguments) {
  static const mode modes[] = {{"waits", waits},           {"signals", signals},       {"signal-stacks", signal_stacks},
                               {"full-stack", full_stack}, {"identities", identities}, {"descriptors", descriptors},
                               {"execs", execs},           {"loaders", loaders}};
#pragma omp parallel num_threads(2)
  NO_TAIL_CALL;
  RUN_MODE(modes, count > 1 ? arguments[1] : "");
}
