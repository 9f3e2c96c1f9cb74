/* Usage: stuck SCENE [multiple], on three ranks. A scene that can end does so when the file "release" appears. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static int rank, right, left;
static double data[8000];

static void await_release(void) {
  while (access("release", F_OK) != 0) usleep(10000);
}

static void send_to(int to, int tag) { MPI_Send(data, 1, MPI_DOUBLE, to, tag, MPI_COMM_WORLD); }

static void receive_from(int source) {
  MPI_Recv(data + 1, 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @receive
}

static void *send_later(void *unused) {
  await_release();
  send_to(right, 0);
  return unused;
}

static void poll_for(int source) {
  MPI_Request request;
  MPI_Irecv(data + 1, 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, &request);
  for (int is_done = 0; !is_done; usleep(1000)) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);  // @poll
}

static void play(const char *scene) {
  if (strcmp(scene, "ring") == 0) {
    send_to(right, 1); /* under way for ever, with another tag */
    receive_from(left);
  } else if (strcmp(scene, "slow") == 0) {
    rank == 0 ? await_release() : receive_from(left);
    send_to(right, 0);
    if (rank == 0) receive_from(left);
  } else if (strcmp(scene, "sends") == 0) {
    if (rank < 2) MPI_Send(data, 8000, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
  } else if (strcmp(scene, "barrier") == 0) {
    rank == 1 ? receive_from(MPI_ANY_SOURCE) : (void)MPI_Barrier(MPI_COMM_WORLD);
  } else if (strcmp(scene, "poll") == 0) {
    rank == 0 ? poll_for(left) : receive_from(left);
  } else if (strcmp(scene, "thread") == 0) {
    pthread_t thread;
    if (rank == 0) pthread_create(&thread, NULL, send_later, NULL);
    receive_from(left);
    rank == 0 ? (void)pthread_join(thread, NULL) : send_to(right, 0);
  }
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  right = (rank + 1) % 3;
  left = (rank + 2) % 3;
  send_to(right, 0);
  receive_from(left);
  MPI_Barrier(MPI_COMM_WORLD);
  close(creat((char[]){'r', (char)('0' + rank), 0}, 0600));
  play(argv[1]);
  MPI_Finalize();
  return 0;
}
