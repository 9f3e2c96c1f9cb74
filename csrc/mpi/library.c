#include "mpi/library.h"

#include "process/modules.h"

enum { OPEN_MPI, MPICH, STANDARD, STANDARD_BYTE = 0x247 };

/* In this order, because MPICH 5's own library has the standard's mark too. */
static const struct mpi_abi abis[] = {
    [OPEN_MPI] = {"Open MPI", "ompi_mpi_comm_world", 8, 24, 0, 1, 0, -1, -1, -2, -4},
    [MPICH] = {"MPICH", "MPIR_Dup_fn", 4, 20, 2, (word)-1, 1, -2, -1, -1, -3, 0x44000000, 0x44000001, 0x4000000,
               0x2c000000},
    [STANDARD] = {"standard", "PMPI_Abi_get_version", 8, 32, 0, 1, 0, -1, -2, -3, -4, 0x101, 0x102, 0x100, 0x180},
};

enum query {
  INITIALIZED,
  FINALIZED,
  QUERY_THREAD,
  TYPE_SIZE_X,
  GET_ELEMENTS_X,
  TEST_CANCELLED,
  COMM_RANK,
  COMM_SIZE,
  COMM_TEST_INTER,
  COMM_REMOTE_SIZE,
  COMM_GROUP,
  COMM_REMOTE_GROUP,
  GROUP_TRANSLATE_RANKS,
  GROUP_FREE,
  TOPO_TEST,
  CARTDIM_GET,
  GRAPH_NEIGHBORS_COUNT,
  DIST_GRAPH_NEIGHBORS_COUNT
};
static const char *const query_names[] = {[INITIALIZED] = "PMPI_Initialized",
                                          [FINALIZED] = "PMPI_Finalized",
                                          [QUERY_THREAD] = "PMPI_Query_thread",
                                          [TYPE_SIZE_X] = "PMPI_Type_size_x",
                                          [GET_ELEMENTS_X] = "PMPI_Get_elements_x",
                                          [TEST_CANCELLED] = "PMPI_Test_cancelled",
                                          [COMM_RANK] = "PMPI_Comm_rank",
                                          [COMM_SIZE] = "PMPI_Comm_size",
                                          [COMM_TEST_INTER] = "PMPI_Comm_test_inter",
                                          [COMM_REMOTE_SIZE] = "PMPI_Comm_remote_size",
                                          [COMM_GROUP] = "PMPI_Comm_group",
                                          [COMM_REMOTE_GROUP] = "PMPI_Comm_remote_group",
                                          [GROUP_TRANSLATE_RANKS] = "PMPI_Group_translate_ranks",
                                          [GROUP_FREE] = "PMPI_Group_free",
                                          [TOPO_TEST] = "PMPI_Topo_test",
                                          [CARTDIM_GET] = "PMPI_Cartdim_get",
                                          [GRAPH_NEIGHBORS_COUNT] = "PMPI_Graph_neighbors_count",
                                          [DIST_GRAPH_NEIGHBORS_COUNT] = "PMPI_Dist_graph_neighbors_count"};

struct mpi_abi mpi_abi;

static void *queries[COUNT_OF(query_names)];
static word (*communicator_from_fortran)(int), (*request_from_fortran)(int);
static size_t family;
static const char *path;

#define ASK(query, ...) ask(query, (word[5]){__VA_ARGS__})

static inline void ask(enum query query, const word values[5]) {
  ((int (*)(word, word, word, word, word))queries[query])(values[0], values[1], values[2], values[3], values[4]);
}

static int number_of(enum query query, word handle) {
  int number = 0;
  ASK(query, handle, (word)&number);
  return number;
}

static bool adopt(const struct image *image) {
  for (family = 0; family < COUNT_OF(abis) && !image_lookup(image, abis[family].mark);) family++;
  communicator_from_fortran = (word(*)(int))image_lookup(image, "PMPI_Comm_f2c");
  request_from_fortran = (word(*)(int))image_lookup(image, "PMPI_Request_f2c");
  if (family == COUNT_OF(abis) || (family == OPEN_MPI && !(communicator_from_fortran && request_from_fortran)))
    return false;
  for (size_t i = 0; i < COUNT_OF(queries); i++) {
    queries[i] = image_lookup(image, query_names[i]);
    if (!queries[i]) return false;
  }
  mpi_abi = abis[family];
  return true;
}

/* The first is the one that the program calls. One behind it may have another ABI, which the first translates to. */
bool mpi_library_find(void) {
  for (const struct module *module = modules; module && !mpi_abi.name; module = module->next) {
    if (!(module->traits & MODULE_MPI)) continue;
    path = module->path;
    return adopt(&module->image);
  }
  return mpi_abi.name != NULL;
}

const char *mpi_library_path(void) { return path ? path : "the MPI library"; }

bool mpi_library_is_running(void) {
  int initialized = 0, finalized = 0;
  ASK(INITIALIZED, (word)&initialized);
  ASK(FINALIZED, (word)&finalized);
  if (!initialized || finalized) return false;
  /* A program holds its own copies of these objects, so the library's symbols are the wrong addresses. */
  if (family == OPEN_MPI) {
    mpi_abi.world = communicator_from_fortran(0);
    mpi_abi.self = communicator_from_fortran(1);
    mpi_abi.no_communicator = communicator_from_fortran(2);
    mpi_abi.no_request = request_from_fortran(0);
  }
  return true;
}

bool mpi_allows_concurrent_calls(void) {
  enum { SERIALIZED = 2, STANDARD_FUNNELED = 1024, STANDARD_SERIALIZED = 2048 };
  int level = 0;
  ASK(QUERY_THREAD, (word)&level);
  return level > SERIALIZED && level != STANDARD_FUNNELED && level != STANDARD_SERIALIZED;
}

/* The program's own type may be freed by now, so the status is read as bytes. */
uint64_t mpi_status_bytes(word status) {
  const uint32_t *words = (const uint32_t *)status;
  if (family == OPEN_MPI) return words[4] | (uint64_t)words[5] << 32;
  if (family == MPICH) return words[0] | (uint64_t)(words[1] >> 1) << 32;
  int64_t count = 0;
  ASK(GET_ELEMENTS_X, status, STANDARD_BYTE, (word)&count);
  return count > 0 ? (uint64_t)count : 0;
}

bool mpi_status_is_cancelled(word status) { return number_of(TEST_CANCELLED, status); }

uint64_t mpi_bytes(int64_t count, word type) {
  int64_t size = 0;
  if (count > 0) ASK(TYPE_SIZE_X, type, (word)&size);
  return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

struct mpi_shape mpi_shape_of(word communicator) {
  return (struct mpi_shape){number_of(COMM_RANK, communicator), number_of(COMM_SIZE, communicator),
                            number_of(COMM_TEST_INTER, communicator) ? number_of(COMM_REMOTE_SIZE, communicator) : 0};
}

int mpi_out_degree(word communicator, int rank) {
  static const int cartesian[] = {[OPEN_MPI] = 1, [MPICH] = 2, [STANDARD] = 211};
  static const int graph[] = {[OPEN_MPI] = 2, [MPICH] = 1, [STANDARD] = 212};
  int topology = number_of(TOPO_TEST, communicator), in = 0, out = 0, is_weighted = 0;
  if (topology == cartesian[family]) return 2 * number_of(CARTDIM_GET, communicator);
  if (topology == graph[family]) {
    ASK(GRAPH_NEIGHBORS_COUNT, communicator, (word)rank, (word)&out);
  } else {
    ASK(DIST_GRAPH_NEIGHBORS_COUNT, communicator, (word)&in, (word)&out, (word)&is_weighted);
  }
  return out;
}

void mpi_translate(word communicator, bool remote, int count, const int ranks[], int world_ranks[]) {
  word group = 0, world = 0;
  ASK(remote ? COMM_REMOTE_GROUP : COMM_GROUP, communicator, (word)&group);
  ASK(COMM_GROUP, mpi_abi.world, (word)&world);
  ASK(GROUP_TRANSLATE_RANKS, group, (word)count, (word)ranks, world, (word)world_ranks);
  ASK(GROUP_FREE, (word)&group);
  ASK(GROUP_FREE, (word)&world);
  for (int i = 0; i < count; i++) world_ranks[i] = world_ranks[i] < 0 ? DP_MPI_UNKNOWN : world_ranks[i];
}
