// One region that sleeps. Each run adds its input's first line to the file `runs`, and one of them may go wrong.
// Usage: napper MILLISECONDS [RUN fail|die|hang]
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long count_run(void) {
  char line[80] = "\n";
  FILE *file = fopen("runs", "a+");
  if (!file) exit(2);
  fputs(fgets(line, sizeof line, stdin) ? line : "\n", file);
  if (fseek(file, 0, SEEK_SET)) exit(2);
  long runs = 0;
  while (fgets(line, sizeof line, file)) runs++;
  fclose(file);
  return runs;
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  long run = count_run();
  const char *fault = argc > 3 && strtol(argv[2], NULL, 10) == run ? argv[3] : "";
#pragma omp parallel
  usleep((useconds_t)strtol(argv[1], NULL, 10) * 1000);
  puts("slept");
  fflush(stdout);
  if (strcmp(fault, "die") == 0) raise(SIGKILL);
  if (strcmp(fault, "hang") == 0) {
    FILE *file = fopen("hung", "w");
    if (!file) return 2;
    fprintf(file, "%d\n", getpid());
    fclose(file);
    pause();
  }
  if (*fault) fputs("no convergence\n", stderr);
  return *fault ? 7 : 0;
}
