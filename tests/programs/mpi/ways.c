/* Two ranks exchange messages in many ways. Each message has as many bytes as its tag says. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { ROOM = 64, THREAD_STEPS = 20 };

static int other, sent;
static char out[ROOM], in[ROOM];

static MPI_Request post_send(int tag, int to, MPI_Comm comm) {
  MPI_Request request;
  MPI_Isend(out, tag, MPI_CHAR, to, tag, comm, &request);
#pragma omp atomic
  sent++;
  return request;
}

static void exchange(int tag, int to, int source, int wanted_tag, MPI_Comm comm) {
  char own[ROOM];
  MPI_Request requests[] = {post_send(tag, to, comm), MPI_REQUEST_NULL};
  MPI_Irecv(own, ROOM, MPI_CHAR, source, wanted_tag, comm, &requests[1]);
  int index;
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  for (int is_done = 0; !is_done;) MPI_Testall(2, requests, &is_done, MPI_STATUSES_IGNORE);
}

static void persistent(void) {
  MPI_Request requests[2];
  MPI_Recv_init(in, ROOM, MPI_CHAR, other, 2, MPI_COMM_WORLD, &requests[0]);
  MPI_Ssend_init(out, 2, MPI_CHAR, other, 2, MPI_COMM_WORLD, &requests[1]);
  for (int step = 0; step < 3; step++, sent++) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void probed_and_cancelled(void) {
  MPI_Request never, request = post_send(4, other, MPI_COMM_WORLD);
  MPI_Message message;
  MPI_Irecv(in, ROOM, MPI_CHAR, other, 9, MPI_COMM_WORLD, &never);
  MPI_Cancel(&never);
  MPI_Wait(&never, MPI_STATUS_IGNORE);
  MPI_Probe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Mprobe(other, 4, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(in, ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 1, MPI_CHAR, MPI_PROC_NULL, 0, in, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void on_other_communicators(int rank) {
  MPI_Comm reversed, alone, between;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  exchange(5, rank, MPI_ANY_SOURCE, 5, reversed);
  MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);
  MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, other, 50, &between);
  exchange(6, 0, 0, MPI_ANY_TAG, between);
  MPI_Comm_free(&reversed);
}

static void one_sided_and_files(int rank) {
  MPI_Win window;
  char *shared;
  MPI_Win_allocate(ROOM, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&shared, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 16, MPI_CHAR, other, 0, 16, MPI_CHAR, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, (MPI_Offset)rank * 24, out, 24, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

int main(int argc, char **argv) {
  int level, rank;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  other = 1 - rank;
  exchange(1, other, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);
  persistent();
  probed_and_cancelled();
  on_other_communicators(rank);
#pragma omp parallel num_threads(2)
  for (int step = 0, tag = 10 + omp_get_thread_num(); step < THREAD_STEPS; step++) {
    exchange(tag, other, other, tag, MPI_COMM_WORLD);
  }
  one_sided_and_files(rank);
  printf("%d\n", sent);
  MPI_Finalize();
  return 0;
}
