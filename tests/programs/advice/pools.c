// Four threads with a pool of two each. They take turns, or with an argument their regions all overlap.
#include <pthread.h>
#include <unistd.h>

enum { POOLS = 4 };
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_inside, all_done;

static void *use_pool(void *together) {
  if (!together) pthread_mutex_lock(&turn);
#pragma omp parallel num_threads(2)
  {
    if (together) pthread_barrier_wait(&all_inside);
    usleep(5000);
  }
  if (!together) pthread_mutex_unlock(&turn);
  pthread_barrier_wait(&all_done);
  return NULL;
}

int main(int argc, char **argv) {
  pthread_t others[POOLS - 1];
  char *together = argc > 1 ? argv[1] : NULL;
  pthread_barrier_init(&all_inside, NULL, 2 * POOLS);
  pthread_barrier_init(&all_done, NULL, POOLS);
  for (int i = 0; i < POOLS - 1; i++) pthread_create(&others[i], NULL, use_pool, together);
  use_pool(together);
  for (int i = 0; i < POOLS - 1; i++) pthread_join(others[i], NULL);
  return 0;
}
