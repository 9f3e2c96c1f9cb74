// Two collectives that do not block, completed in the other order.
#include <mpi.h>

int main(int argc, char **argv) {
  double shared[3] = {0}, own = 1, sum;
  MPI_Request broadcast, reduction;
  MPI_Init(&argc, &argv);
  MPI_Ibcast(shared, 3, MPI_DOUBLE, 1, MPI_COMM_WORLD, &broadcast);
  MPI_Iallreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &reduction);
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  MPI_Wait(&broadcast, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
