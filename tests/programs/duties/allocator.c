// Has an allocator of its own, and prints how often each of three workers called it while they ran constructs.
#include <omp.h>
#include <stdio.h>

#include "dualprof.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static _Thread_local int calls;

void *malloc(size_t size) { return calls++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return calls++, __libc_calloc(count, size); }
void *realloc(void *memory, size_t size) { return calls++, __libc_realloc(memory, size); }

int main(void) {
  int made = 0;
#pragma omp parallel num_threads(4)
  {
    for (int i = 0; i < 5000; i++) {
      char name[] = {'a' + (i % 26), 'a' + (i / 26 % 26), 0};
      dualprof_range_begin(name);
#pragma omp critical
      made += 0;
      dualprof_range_end();
    }
#pragma omp atomic
    made += omp_get_thread_num() ? calls : 0;
  }
  printf("%d\n", made);
}
