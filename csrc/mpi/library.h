/* The process's MPI library: which of three ABIs it has, and the queries that we make straight to it. None of them
 * sends a message, and each is made only with handles that the library has just accepted. */
#pragma once
#include "interpose/binding.h"

struct mpi_abi {
  const char *name;
  const char *mark; /* a symbol that tells it from those after it */
  size_t handle_size;
  size_t status_size;
  size_t source_index; /* in a status, counted in ints; the tag follows */
  word in_place;
  word no_status;
  int any_source, any_tag, no_process, root;
  word world, self, no_communicator, no_request; /* Open MPI's are known only once it has started */
};

enum { MPI_LARGEST_STATUS = 32, MPI_NO_INDEX = -32766 };

extern struct mpi_abi mpi_abi;

/* Whether the library's ABI is known. Needs the library's lock. */
bool mpi_library_find(void);
const char *mpi_library_path(void);
/* Whether it is between MPI_Init and MPI_Finalize. If so, the handles in mpi_abi are complete. */
bool mpi_library_is_running(void);
bool mpi_allows_concurrent_calls(void);

/* A handle that is an int leaves the rest of its word undefined. */
static inline word mpi_handle(word argument) { return mpi_abi.handle_size == 4 ? (uint32_t)argument : argument; }
static inline word mpi_handle_at(word array, size_t index) {
  return mpi_abi.handle_size == 4 ? ((const uint32_t *)array)[index] : ((const word *)array)[index];
}
static inline int mpi_status_source(word status) { return ((const int *)status)[mpi_abi.source_index]; }
static inline int mpi_status_tag(word status) { return ((const int *)status)[mpi_abi.source_index + 1]; }

uint64_t mpi_status_bytes(word status);
bool mpi_status_is_cancelled(word status);
/* With no elements the type may be none, and is not asked about. */
uint64_t mpi_bytes(int64_t count, word type);

struct mpi_shape {
  int rank;
  int size;
  int remote_size; /* 0 unless it is an intercommunicator */
};

struct mpi_shape mpi_shape_of(word communicator);
/* How many ranks a neighbourhood collective sends to. */
int mpi_out_degree(word communicator, int rank);
/* Turns ranks of the communicator's own or remote group into ranks of MPI_COMM_WORLD, or DP_MPI_UNKNOWN. */
void mpi_translate(word communicator, bool remote, int count, const int ranks[], int world_ranks[]);
