/* Descriptors: the program never sees one of ours. Any number that we held, however briefly, could be one that it has
 * closed, is about to get, or needs; so files are opened in a table of our own. */
#pragma once
#include <sys/types.h>

#include "base/io.h"

typedef bool file_work(void *context);

/* Whether the process is known never to have had another. */
bool is_only_thread(void);
/* Runs `work`, which closes what it opens, and passes on its answer and its errno. */
bool files_apart(file_work *work, void *context);
/* Only within such work. They bypass the C library, where other tools keep track of the program's descriptors. */
int file_open(const char *path, int flags);
bool file_close(int file); /* keeps errno if it succeeds */

/* Always ends the text with NUL; answers its length. */
size_t read_small_file(const char *path, char *text, size_t capacity);
/* Changes the path, and changes it back. */
bool make_folders(char *path);
/* The target appears whole or not at all. */
bool copy_file(const char *from, const char *to);
/* A number from /proc/PID/stat, counted from 1 as in proc(5); 0 if the process is gone. */
uint64_t process_stat(pid_t pid, int field);

enum { STAT_PARENT = 4, STAT_START_TIME = 22 };

/* Answers false where the kernel cannot do it in one call. */
bool close_all_descriptors(void);
