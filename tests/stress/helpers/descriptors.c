/* Descriptors that the program has closed, or expects to get. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common.h"

enum { FIRST_FREE = 3, OWN_FILES = 8 };

static int first_closed, last_closed, surprises;

static void write_to_closed(void) {
  for (int stream = first_closed; stream <= last_closed; stream++) surprises += write(stream, "stray\n", 6) != -1;
}

void with_streams_closed(work_function work, int first, int last) {
  int copies[FIRST_FREE];
  first_closed = first;
  last_closed = last;
  for (int stream = first; stream <= last; stream++) copies[stream] = dup(stream);
  for (int stream = first; stream <= last; stream++) close(stream);
  surprises = 0;
  beside(work, write_to_closed);
  for (int stream = first; stream <= last; stream++) {
    surprises += fcntl(stream, F_GETFD) != -1;
    dup2(copies[stream], stream);
    close(copies[stream]);
  }
  CHECK(surprises == 0);
}

static void take_first_free(void) {
  int descriptor = dup(STDOUT_FILENO);
  surprises += descriptor != FIRST_FREE;
  close(descriptor);
}

void expecting_descriptors(work_function work) {
  surprises = 0;
  beside(work, take_first_free);
  take_first_free();
  CHECK(surprises == 0);
}

/* The program's new files get the numbers of whatever was open, and must stay open and empty. */
void after_close_range(work_function work) {
  closefrom(FIRST_FREE);
  for (int i = 0; i < OWN_FILES; i++) CHECK(memfd_create("own", 0) == FIRST_FREE + i);
  work();
  struct stat file;
  for (int i = 0; i < OWN_FILES; i++) CHECK(fstat(FIRST_FREE + i, &file) == 0 && file.st_size == 0);
  closefrom(FIRST_FREE);
}
