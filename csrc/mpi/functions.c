#include "mpi/functions.h"

#include <string.h>

#include "interpose/binding.h"

enum {
  FORMS = MPI_HAS_FORMS,
  ALL = FORMS | DP_MPI_ALL,
  FROM_ROOT = FORMS | DP_MPI_FROM_ROOT,
  TO_ROOT = FORMS | DP_MPI_TO_ROOT,
  NEIGHBOURS = FORMS | MPI_TO_NEIGHBOURS,
  LONGEST_NAME = 64,
};

struct mpi_function mpi_functions[] = {
    {""},
    {"{init,init_thread,session_init}", MPI_INIT, ""},
    {"finalize", MPI_FINALIZE, ""},
    {"session_finalize", MPI_TIMED, ""},

    MPI_SEND_ROW,
    {"ssend", MPI_TRANSFER, "bntdgc", FORMS | MPI_SYNCHRONOUS},
    MPI_RECEIVE_ROW,
    {"sendrecv", MPI_TRANSFER, "bntdg...sGcS", FORMS},
    {"sendrecv_replace", MPI_TRANSFER, "bntdgsGcS", FORMS},
    {"probe", MPI_PROBE, "sGcS"},
    {"iprobe", MPI_PROBE, "sGcfS", MPI_POLLS},
    {"mprobe", MPI_PROBE, "sGcmS"},
    {"improbe", MPI_PROBE, "sGcfmS", MPI_POLLS},
    {"mrecv", MPI_TAKE, "....S", FORMS},

    {"start", MPI_START, "q"},
    {"startall", MPI_START, "kq"},
    MPI_WAIT_ROW,
    MPI_WAIT_ALL_ROW,
    {"waitany", MPI_COMPLETE, "kqiS", MPI_NEEDS_ONE},
    {"waitsome", MPI_COMPLETE, "kqOiS", MPI_NEEDS_ONE},
    {"test", MPI_COMPLETE, "qfS", MPI_POLLS},
    {"testall", MPI_COMPLETE, "kqfS", MPI_POLLS},
    {"testany", MPI_COMPLETE, "kqifS", MPI_POLLS | MPI_NEEDS_ONE},
    {"testsome", MPI_COMPLETE, "kqOiS", MPI_POLLS | MPI_NEEDS_ONE},
    {"cancel", MPI_CANCEL, "q"},
    {"request_free", MPI_FREE_REQUEST, "q"},
    {"{request_get_status,win_test}", MPI_TIMED, ".f", MPI_POLLS},
    {"parrived", MPI_TIMED, "..f", MPI_POLLS},
    {"{psend_init,precv_init,pready,pready_range,pready_list,buffer_detach}", MPI_TIMED, ""},

    {"barrier", MPI_COLLECTIVE, "c", ALL},
    {"bcast", MPI_COLLECTIVE, ".ntrc", FROM_ROOT},
    {"scatter", MPI_COLLECTIVE, ".nt...rc", FROM_ROOT | MPI_TO_EACH},
    {"scatterv", MPI_COLLECTIVE, ".v.t...rc", FROM_ROOT},
    {"gather", MPI_COLLECTIVE, "bnt.NTrc", TO_ROOT},
    {"gatherv", MPI_COLLECTIVE, "bnt.V.Trc", TO_ROOT},
    {"reduce", MPI_COLLECTIVE, "..nt.rc", TO_ROOT},
    {"allreduce", MPI_COLLECTIVE, "..nt.c", ALL},
    {"allgather", MPI_COLLECTIVE, "bnt.NTc", ALL},
    {"allgatherv", MPI_COLLECTIVE, "bnt.V.Tc", FORMS},
    {"alltoall", MPI_COLLECTIVE, "bnt.NTc", ALL | MPI_TO_EACH},
    {"alltoallv", MPI_COLLECTIVE, "bv.t.V.Tc", FORMS},
    {"alltoallw", MPI_COLLECTIVE, "bv.w.V.Wc", FORMS},
    {"reduce_scatter", MPI_COLLECTIVE, "..vt.c", FORMS | MPI_TO_OWN_GROUP},
    {"reduce_scatter_block", MPI_COLLECTIVE, "..nt.c", ALL | MPI_TO_EACH | MPI_TO_OWN_GROUP},
    {"{,ex}scan", MPI_COLLECTIVE, "..nt.c", FORMS},
    {"neighbor_allgather", MPI_COLLECTIVE, ".nt...c", NEIGHBOURS},
    {"neighbor_allgatherv", MPI_COLLECTIVE, ".nt....c", NEIGHBOURS},
    {"neighbor_alltoall", MPI_COLLECTIVE, ".nt...c", NEIGHBOURS | MPI_TO_EACH},
    {"neighbor_alltoallv", MPI_COLLECTIVE, ".v.t....c", NEIGHBOURS},
    {"neighbor_alltoallw", MPI_COLLECTIVE, ".v.w....c", NEIGHBOURS},
    {"file_open", MPI_COLLECTIVE, "c"},
    {"win_create", MPI_COLLECTIVE, "....c"},
    {"win_allocate{,_shared}", MPI_COLLECTIVE, "...c"},
    {"win_create_dynamic", MPI_COLLECTIVE, ".c"},

    {"comm_dup", MPI_CREATE, "co", MPI_DUPLICATES},
    {"comm_idup", MPI_CREATE, "coq", MPI_DUPLICATES},
    {"comm_dup_with_info", MPI_CREATE, "c.o", MPI_DUPLICATES},
    {"comm_idup_with_info", MPI_CREATE, "c.oq", MPI_DUPLICATES},
    {"{comm_create,cart_sub,intercomm_merge}", MPI_CREATE, "c.o"},
    {"comm_split", MPI_CREATE, "c..o"},
    {"comm_split_type", MPI_CREATE, "c...o"},
    {"{cart,graph}_create", MPI_CREATE, "c....o"},
    {"dist_graph_create", MPI_CREATE, "c.......o"},
    {"dist_graph_create_adjacent", MPI_CREATE, "c........o"},
    {"comm_create_group", MPI_CREATE_APART, "..go"},
    {"comm_create_from_group", MPI_CREATE_APART, "....o"},
    {"intercomm_create", MPI_CREATE_APART, ".....o"},
    {"intercomm_create_from_groups", MPI_CREATE_APART, ".......o"},
    {"comm_{free,disconnect}", MPI_FREE_COMMUNICATOR, "o"},
    {"comm_{spawn,spawn_multiple,accept,connect,join}", MPI_TIMED, ""},

    {"{,r}{put,get,accumulate,get_accumulate}", MPI_TIMED, ".nt"},
    {"{fetch_and_op,compare_and_swap}", MPI_TIMED, ""},
    {"win_{fence,start,complete,post,wait,sync,free,attach,detach}", MPI_TIMED, ""},
    {"win_{lock,unlock,flush,flush_local}{,_all}", MPI_TIMED, ""},

    {"file_{,i}{read,write}{,_all,_shared,_ordered,_all_begin,_ordered_begin}", MPI_TIMED, "..nt"},
    {"file_{,i}{read,write}_at{,_all,_all_begin}", MPI_TIMED, "...nt"},
    {"file_{read,write}_{all,at_all,ordered}_end", MPI_TIMED, ""},
    {"file_{close,delete,sync,preallocate,seek,seek_shared}", MPI_TIMED, ""},
    {"file_{set_view,set_size,set_info,set_atomicity,get_size,get_position_shared}", MPI_TIMED, ""},
};

static bool cut_suffix(char *name, const char *suffix) {
  size_t length = strlen(name), suffix_length = strlen(suffix);
  bool has_it = length > suffix_length && strcmp(name + length - suffix_length, suffix) == 0;
  if (has_it) name[length - suffix_length] = '\0';
  return has_it;
}

static void find_positions(struct mpi_function *function) {
  static const char letters[] = MPI_ARGUMENT_LETTERS;
  _Static_assert(sizeof letters == MPI_ARGUMENT_KINDS + 1, "a letter for each kind");
  uint8_t count = 0;
  while (function->signature[count]) {
    const char *letter = strchr(letters, function->signature[count++]);
    if (letter) function->positions[letter - letters] = count;
  }
  function->request_position = function->positions[STATUS] ? function->positions[STATUS] : count + 1;
}

static unsigned traits_of_row(const char *name, unsigned form) {
  for (unsigned row = 1; row < COUNT_OF(mpi_functions); row++) {
    struct mpi_function *function = &mpi_functions[row];
    if ((form && !(function->flags & MPI_HAS_FORMS)) || !name_matches(function->pattern, name)) continue;
    if (!function->request_position) find_positions(function);
    return row << MPI_ROW_SHIFT | form;
  }
  return 0;
}

unsigned mpi_traits_of(const char *name) {
  char stem[LONGEST_NAME] = "";
  name = strchr(name, '_') + 1;
  if (strlen(name) >= sizeof stem) return 0;
  /* Not tolower, which obeys the program's locale. */
  for (size_t i = 0; name[i]; i++) stem[i] = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]);
  static const char *const fortran_suffixes[] = {"_", "_", "_large", "_f08", "_f08ts", "_fts", "_cptr"};
  for (size_t i = 0; i < COUNT_OF(fortran_suffixes); i++) cut_suffix(stem, fortran_suffixes[i]);
  unsigned size = cut_suffix(stem, "_c") ? MPI_IS_LARGE : 0, traits = traits_of_row(stem, 0);
  if (!traits && cut_suffix(stem, "_init")) {
    traits = traits_of_row(stem, MPI_IS_PERSISTENT);
  } else if (!traits && stem[0] == 'i') {
    traits = traits_of_row(stem + 1, MPI_IS_IMMEDIATE);
  }
  return traits ? traits | size : 0;
}
