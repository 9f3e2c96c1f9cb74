/* Usage: ring COUNT. Passes so many messages to the next rank, and prints the nanoseconds that a call takes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS_BETWEEN_SUMS = 100 };

static double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv) {
  int rank, size;
  long count = strtol(argv[1], NULL, 10), calls = 0;
  double sent = 1, received = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double start = now_ns();
  for (long step = 1; step <= count; step++) {
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&received, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&sent, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
    calls += 3 + (step % STEPS_BETWEEN_SUMS == 0);
    if (step % STEPS_BETWEEN_SUMS == 0) MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%.1f\n", (now_ns() - start) / (double)calls);
  MPI_Finalize();
  return 0;
}
