/* What the helpers share among themselves. */
#ifndef COMMON_H
#define COMMON_H
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stress.h"

#ifdef __clang__
enum { ON_LIBOMP = 1 };
#else
enum { ON_LIBOMP = 0 };
#endif

/* The line is one that the generator did not predict. */
#define CHECK(condition) ((condition) ? (void)0 : (void)printf("%s: not true: %s\n", __func__, #condition))

void forget_parent(void);
void check_children(void);
/* Also unblocks the signal on this thread. */
void handle(int number, void (*handler)(int), int flags);
void *run_work(void *work);
/* With a size of 0 the stack is the default one. */
pthread_t spawn(void *(*function)(void *), void *argument, size_t stack_size);
/* Another thread calls `step` again and again while `work` runs. */
void beside(work_function work, work_function step);
#endif
