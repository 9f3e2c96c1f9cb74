/* An MPI library of one process that pretends to be a rank, and whose calls return at once. With -DMPICH it has
 * MPICH's ABI; without, one that nobody knows. */
#include <stdlib.h>

#ifdef MPICH
int MPIR_Dup_fn;
#endif

static int is_initialized, requests;

static int give(int *place, int value) {
  *place = value;
  return 0;
}

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : 0;
}

#define BOTH(name, parameters, answer)          \
  int PMPI_##name parameters { return answer; } \
  int MPI_##name parameters __attribute__((alias("PMPI_" #name)));

BOTH(Init, (void), give(&is_initialized, 1))
BOTH(Initialized, (int *flag), give(flag, is_initialized))
BOTH(Finalized, (int *flag), give(flag, 0))
BOTH(Query_thread, (int *level), give(level, 0))
BOTH(Comm_rank, (int comm, int *rank), give(rank, number_in("SLURM_PROCID")))
BOTH(Comm_size, (int comm, int *size), give(size, number_in("SLURM_NTASKS")))
BOTH(Comm_test_inter, (int comm, int *flag), give(flag, 0))
BOTH(Type_size_x, (int type, long *size), (*size = 8, 0))
BOTH(Irecv, (void *data, int count, int type, int source, int tag, int comm, int *request), give(request, ++requests))
BOTH(Wait, (int *request, int *status), (status[0] = 8, status[1] = status[3] = 0, give(request, 0x2c000000)))

#define IDLE(name) BOTH(name, (void), 0)
IDLE(Finalize)
IDLE(Send)
IDLE(Allreduce)
IDLE(Type_size)
IDLE(Get_elements_x)
IDLE(Test_cancelled)
IDLE(Comm_remote_size)
IDLE(Comm_group)
IDLE(Comm_remote_group)
IDLE(Group_translate_ranks)
IDLE(Group_free)
IDLE(Topo_test)
IDLE(Cartdim_get)
IDLE(Graph_neighbors_count)
IDLE(Dist_graph_neighbors_count)
