/* The functions that are recorded: what each does, and which of its arguments is which. */
#pragma once
#include "base/base.h"

enum mpi_role {
  MPI_TIMED, /* only its time, and the bytes that it asks to move */
  MPI_INIT,
  MPI_FINALIZE,
  MPI_TRANSFER, /* sends, receives, or both */
  MPI_PROBE,
  MPI_TAKE, /* receives a message that a probe has matched */
  MPI_START,
  MPI_COMPLETE,
  MPI_CANCEL,
  MPI_FREE_REQUEST,
  MPI_COLLECTIVE,
  MPI_CREATE,       /* a communicator, by all members of another */
  MPI_CREATE_APART, /* by its own members alone */
  MPI_FREE_COMMUNICATOR,
};

enum mpi_flag {
  MPI_PATTERN = 3,   /* holds a dp_mpi_pattern */
  MPI_HAS_FORMS = 4, /* it also has a form that does not block, and a persistent one */
  MPI_TO_EACH = 8,   /* its count is for each peer */
  MPI_TO_NEIGHBOURS = 16,
  MPI_TO_OWN_GROUP = 32, /* even on an intercommunicator */
  MPI_SYNCHRONOUS = 64,
  MPI_POLLS = 128,
  MPI_NEEDS_ONE = 256, /* of its requests */
  MPI_DUPLICATES = 512,
};

/* A signature has one of these letters for each argument, or a dot. */
#define MPI_ARGUMENT_LETTERS "bntvwNTVWdgsGrcSqkifoOm"
enum mpi_argument {
  SEND_BUFFER,
  SEND_COUNT,
  SEND_TYPE,
  SEND_COUNTS,
  SEND_TYPES,
  RECEIVE_COUNT,
  RECEIVE_TYPE,
  RECEIVE_COUNTS,
  RECEIVE_TYPES,
  DESTINATION,
  SEND_TAG,
  SOURCE,
  RECEIVE_TAG,
  ROOT,
  COMMUNICATOR,
  STATUS,
  REQUESTS,
  REQUEST_COUNT,
  INDICES,
  FLAG,
  NEW_COMMUNICATOR,
  COMPLETED_COUNT,
  MESSAGE,
  MPI_ARGUMENT_KINDS
};

struct mpi_function {
  const char *pattern; /* in lower case, after "mpi_" */
  enum mpi_role role;
  const char *signature;
  unsigned flags;
  /* Filled in from the signature. They count from 1, and are 0 for an argument that it does not have. */
  uint8_t positions[MPI_ARGUMENT_KINDS];
  uint8_t request_position; /* in the form that does not block */
};

/* The rows of the most frequent calls have their positions spelled out, so that the compiler knows them. */
#define MPI_SEND_ROW                                                                           \
  {"{,b,r}send",                                                                               \
   MPI_TRANSFER,                                                                               \
   NULL,                                                                                       \
   MPI_HAS_FORMS,                                                                              \
   {[SEND_COUNT] = 2, [SEND_TYPE] = 3, [DESTINATION] = 4, [SEND_TAG] = 5, [COMMUNICATOR] = 6}, \
   7}
#define MPI_RECEIVE_ROW \
  {"recv", MPI_TRANSFER, NULL, MPI_HAS_FORMS, {[SOURCE] = 4, [RECEIVE_TAG] = 5, [COMMUNICATOR] = 6, [STATUS] = 7}, 7}
#define MPI_WAIT_ROW {"wait", MPI_COMPLETE, NULL, 0, {[REQUESTS] = 1, [STATUS] = 2}, 2}
#define MPI_WAIT_ALL_ROW {"waitall", MPI_COMPLETE, NULL, 0, {[REQUEST_COUNT] = 1, [REQUESTS] = 2, [STATUS] = 3}, 3}

/* An entry point's traits are its row, and these. */
enum mpi_trait {
  MPI_IS_LARGE = 1 << 20, /* its counts have 64 bits */
  MPI_IS_IMMEDIATE = 1 << 21,
  MPI_IS_PERSISTENT = 1 << 22,
  MPI_ROW_SHIFT = 23,
};

extern struct mpi_function mpi_functions[];

/* Of a name in C or in Fortran; 0 if it is not recorded. */
unsigned mpi_traits_of(const char *name);
