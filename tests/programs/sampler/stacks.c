// Reaches each burner by a path that is hard in its own way.
#include <alloca.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "burn.h"

enum { MS = 40 };

BURNER(in_region)
BURNER(in_nested)
BURNER(in_task)
BURNER(in_thread)
BURNER(in_handler)
BURNER(in_callback)
BURNER(in_realigned)
BURNER(in_depth)
BURNER(in_serial)
BURNER(under_bare)
BURNER(under_liar)

KEPT static void opener(void) {
#pragma omp parallel num_threads(2)
  {
    in_region(MS);
    NO_TAIL_CALL;
  }
  NO_TAIL_CALL;
}

KEPT static void inner_opener(void) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 1) in_nested(MS);
    NO_TAIL_CALL;
  }
  NO_TAIL_CALL;
}

KEPT static void waiter(void) {
#pragma omp task
  {
    in_task(MS);
    NO_TAIL_CALL;
  }
#pragma omp taskwait
  NO_TAIL_CALL;
}

KEPT static void outer_opener(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 1) inner_opener();
    if (omp_get_thread_num() == 0) waiter();
    NO_TAIL_CALL;
  }
  NO_TAIL_CALL;
}

KEPT static void *thread_body(void *unused) {
  in_thread(MS);
  return unused;
}

KEPT static void creator(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, thread_body, NULL);
  pthread_join(thread, NULL);
}

KEPT static void handler(int number) {
  in_handler(number ? MS : 0);  // NOLINT(bugprone-signal-handler)
  NO_TAIL_CALL;
}

KEPT static void raiser(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

KEPT static int compare(const void *left, const void *right) {
  in_callback(MS);
  return left != right;
}

KEPT static void sorter(void) {
  int numbers[] = {2, 1};
  qsort(numbers, 2, sizeof *numbers, compare);
}

KEPT static void realigner(int size) {
  _Alignas(64) char fixed[64];
  char *varying = alloca(size);
  __asm__ volatile("" : : "r"(fixed), "r"(varying) : "memory");
  in_realigned(MS);
  NO_TAIL_CALL;
}

KEPT static void descend(int levels) {
  if (levels) descend(levels - 1);
  if (!levels) in_depth(MS);
  NO_TAIL_CALL;
}

// Assembler without an unwind table, and with one that leads to an address where nothing is.
void call_bare(void (*function)(double), double ms);
void call_lying(void (*function)(double), double ms);
#if defined(__x86_64__)
#define CALL(cfi) "push %rbp\nmov $4096, %rbp\n" cfi "\ncall *%rdi\npop %rbp\nret\n"
#define LIE ".cfi_def_cfa %rbp, 16"
#else
#define CALL(cfi) "stp x29, x30, [sp, -16]!\nmov x29, 4096\n" cfi "\nblr x0\nldp x29, x30, [sp], 16\nret\n"
#define LIE ".cfi_def_cfa x29, 16\n.cfi_offset x30, -8"
#endif
#define FUNCTION(name, code) \
  ".text\n.globl " name "\n.type " name ", %function\n" name ":\n" code ".size " name ", . - " name "\n"
__asm__(FUNCTION("call_bare", CALL("")) FUNCTION("call_lying", ".cfi_startproc\n" CALL(LIE) ".cfi_endproc\n"));

int main(int count, char **arguments) {
  (void)arguments;
  in_serial(MS);
  opener();
  outer_opener();
  creator();
  raiser();
  sorter();
  realigner(100 * count);
  descend(1000 * count);
  call_bare(under_bare, MS);
  call_lying(under_liar, MS);
  return 0;
}
