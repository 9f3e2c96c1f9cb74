// One piece of work as OpenACC, as host OpenMP (-DHOST), or as a target task that the caller waits for.
#include <unistd.h>

#ifdef _OPENACC
#pragma acc routine(usleep) seq
#endif

static void work(void) {
#ifdef _OPENACC
#pragma acc serial
#elif defined HOST
#pragma omp parallel
#else
#pragma omp target nowait
#endif
  usleep(200000);
}

int main(void) {
  work();
#pragma omp taskwait
  return 0;
}
