/* The same calls as known.F90 and known.py, for two ranks. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  double out[100] = {1}, in[100], sum;
  int rank;
  MPI_Request requests[2];
  MPI_Comm copy;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < 5; i++) {
    if (rank == 0) MPI_Send(out, 10, MPI_DOUBLE, 1, 7, MPI_COMM_WORLD);                                  // @send
    if (rank == 1) MPI_Recv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @recv
  }
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &copy);  // @split
  for (int i = 0; i < 3; i++) {
    MPI_Irecv(in, 100, MPI_DOUBLE, rank, MPI_ANY_TAG, copy, &requests[0]);  // @irecv
    MPI_Isend(out, 20, MPI_DOUBLE, rank, i, copy, &requests[1]);            // @isend
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);                          // @waitall
  }
  for (int i = 0; i < 4; i++) {
    MPI_Allreduce(MPI_IN_PLACE, out, 3, MPI_DOUBLE, MPI_SUM, copy);  // @allreduce
  }
  MPI_Bcast(out, 50, MPI_DOUBLE, 1, MPI_COMM_WORLD);                 // @bcast
  MPI_Barrier(MPI_COMM_WORLD);                                       // @barrier
  MPI_Reduce(out, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);  // @reduce
  if (rank == 0) printf("%d\n", (int)sum);
  MPI_Finalize();
  return 0;
}
