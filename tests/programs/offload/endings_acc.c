// Many queued kernels, and then one way of ending. Usage: endings HOW LAUNCHES SPINS
#include <openacc.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../dualprof/include/dualprof.h"
#include "offload.h"

enum { N = 64, POLLS = 20, STATUS = 7 };

static void launch(double *values, long count) {
  for (long round = 0; round < count; round++) {
#pragma acc parallel loop present(values[0 : N]) async(1)  // @kernel
    for (long i = 0; i < N; i++) values[i] += 1;
    for (int poll = 0; poll < POLLS; poll++) acc_async_test(1);
  }
#pragma acc wait
}

static void lengthy(double *values, long spins) {
#pragma acc parallel loop present(values[0 : N]) async(1)
  for (long i = 0; i < N; i++) {
#pragma acc loop seq
    for (long turn = 0; turn < spins; turn++) values[i] = (values[i] * 0.5) + 1;
  }
}

static void illegal(double *nowhere, int queue) {
#pragma acc parallel loop deviceptr(nowhere) async(queue)
  for (long i = 0; i < N; i++) nowhere[i] = 1;
}

int main(int argc, char **argv) {
  const char *how = argc > 1 ? argv[1] : "";
  double *values = new_array(N, 1);
#pragma acc enter data copyin(values[0 : N])
  launch(values, argument(argc, argv, 2, 100));
  printf("launched\n");
  (void)fflush(stdout);
  if (strcmp(how, "hang") == 0) pause();
  if (strcmp(how, "in_flight") == 0) lengthy(values, argument(argc, argv, 3, 1));
  if (strcmp(how, "fault") == 0) illegal((double *)8, acc_async_sync);
  if (strcmp(how, "queued_fault") == 0) {
    illegal((double *)8, 1);
    pause();
  }
  if (strcmp(how, "pause") == 0) {
    dualprof_pause();
    launch(values, 10);
  }
  if (strcmp(how, "fork") == 0) {
    if (fork() == 0) {
#pragma acc update self(values[0 : N])
      exit(0);
    }
    wait(NULL);
  }
  return STATUS;
}
