// A copy and a wait beneath an MPI call, where an MPI that takes device memory makes them.
#include <mpi.h>

#include "driver.h"

enum { BYTES = 4096 };

static void copy_to_device(void *source, void *unused, int *count, MPI_Datatype *type) {
  void *device = NULL;
  CUDA("cuMemAlloc_v2", (void **, size_t), &device, BYTES);
  CUDA("cuMemcpyHtoDAsync_v2", (void *, void *, size_t, void *), device, source, BYTES, NULL);
  CUDA("cuStreamSynchronize", (void *), NULL);
}

int main(int argc, char **argv) {
  static char source[BYTES], result[BYTES];
  MPI_Op operation = MPI_OP_NULL;
  MPI_Init(&argc, &argv);
  CUDA("cuInit", (unsigned), 0);
  MPI_Op_create(copy_to_device, 1, &operation);
  MPI_Reduce_local(source, result, BYTES, MPI_CHAR, operation);  // @call
  MPI_Finalize();
  return 0;
}
