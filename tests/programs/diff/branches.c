// Three regions in one function; each argument is one's sleep in ms, and 0 leaves it out. Usage: branches MS MS MS
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  useconds_t sleeps[3] = {0};
  for (int i = 0; i < 3 && i + 1 < argc; i++) sleeps[i] = (useconds_t)strtol(argv[i + 1], NULL, 10) * 1000;
  if (sleeps[0]) {
#pragma omp parallel  // @first
    usleep(sleeps[0]);
  }
  if (sleeps[1]) {
#pragma omp parallel  // @second
    usleep(sleeps[1]);
  }
  if (sleeps[2]) {
#pragma omp parallel  // @third
    usleep(sleeps[2]);
  }
  return 0;
}
