/* An error handler forks inside a call, and the child returns through that call. Prints how many children failed. */
#include <mpi.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 1000, CALLS_BETWEEN_FORKS = 20 };

static int should_fork;
static pid_t child = -1;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type.
static void handle(MPI_Comm *communicator, int *error, ...) {
  (void)communicator, (void)error;
  if (should_fork) child = fork();
}

int main(int argc, char **argv) {
  int value = 0, failed = 0, forked = 0;
  MPI_Errhandler handler;
  MPI_Init(&argc, &argv);
  MPI_Comm_create_errhandler(handle, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  for (int call = 0; call < CALLS; call++) {
    should_fork = call % CALLS_BETWEEN_FORKS == 0;
    MPI_Send(&value, -1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (child == 0) _exit(0);
    int status = 0;
    if (should_fork) forked += waitpid(child, &status, 0) == child;
    failed += status != 0;
  }
  printf("%d of %d\n", failed, forked);
  MPI_Finalize();
  return 0;
}
