/* Usage: planted CAUSE slow|repaired [MILLISECONDS]. The work is sleep, so that it takes as long on a busy machine;
 * with -DSPIN it computes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 6, LARGE = 1 << 17, ITEMS = 10000 };

static int rank, size, is_slow;
static double unit_ms = 20, data[LARGE];

__attribute__((noinline)) static void work(double units) {
#ifdef SPIN
  volatile double sum = 0;
  for (clock_t end = clock() + (clock_t)(units * unit_ms * CLOCKS_PER_SEC / 1e3); clock() < end;) {
    for (int i = 0; i < 100000; i++) sum += i;
  }
#else
  long ns = (long)(units * unit_ms * 1e6);
  nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
#endif
}

/* One rank has three units where the others have one. */
static double share(int heavy) { return is_slow ? 1 + 2 * (rank == heavy) : 1 + 2.0 / size; }

static void imbalance(int heavy) {
  work(0.5);
  work(share(heavy));                                                         // @uneven
  MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);  // @reduce
}

static void imbalance_in_region(int heavy) {
#pragma omp parallel
  work(2);
#pragma omp parallel  // @region
  work(share(heavy));
  int right = (rank + 1) % size, left = (rank + size - 1) % size;
  MPI_Sendrecv_replace(data, 1, MPI_DOUBLE, right, 0, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void late_sender(void) {
  if (rank == 0) {
    if (is_slow) work(2);                                                                    // @before_send
    for (int to = 1; to < size; to++) MPI_Send(data, 1, MPI_DOUBLE, to, 0, MPI_COMM_WORLD);  // @late_send
    if (!is_slow) work(2);
  } else {
    MPI_Recv(data, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @early_receive
    work(2);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static void late_receiver(void) {
  if (rank % 2 == 0) {
    MPI_Send(data, LARGE, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
    work(2);
  } else {
    if (is_slow) work(2);                                                               // @before_receive
    MPI_Recv(data, LARGE, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // @late_receive
    if (!is_slow) work(2);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

static void small_messages(void) {
  int count = is_slow ? 1 : ITEMS;
  work(1);
  for (double *item = data; item < data + ITEMS; item += count) {
    if (rank % 2 == 0) MPI_Send(item, count, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);  // @small
    if (rank % 2 == 1) MPI_Recv(item, count, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  is_slow = strcmp(argv[2], "slow") == 0;
  if (argc > 3) unit_ms = strtod(argv[3], NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (int step = 0; step < STEPS; step++) {
    if (strcmp(argv[1], "imbalance") == 0) imbalance(size - 1);
    if (strcmp(argv[1], "moving") == 0) imbalance(step % size);
    if (strcmp(argv[1], "region") == 0) imbalance_in_region(size - 1);
    if (strcmp(argv[1], "late_sender") == 0) late_sender();
    if (strcmp(argv[1], "late_receiver") == 0) late_receiver();
    if (strcmp(argv[1], "small_messages") == 0) small_messages();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%.0f\n", (MPI_Wtime() - start) * 1e9);
  MPI_Finalize();
  return 0;
}
