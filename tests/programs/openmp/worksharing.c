#include "program.h"

APART void schedules(int count) {
#pragma omp for schedule(static) nowait  // runs clang:loop=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(static, 3) nowait  // runs clang:loop=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(dynamic, 2)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(monotonic : dynamic) nowait  // runs loop=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(guided)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(runtime)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) add(i);
#pragma omp for schedule(auto) nowait  // runs clang:loop=2
  for (int i = 0; i < count; i++) add(i);
  add(1);
}

APART void wide(unsigned long long count) {
#pragma omp for schedule(dynamic)  // runs loop=2 barrier=2
  for (unsigned long long i = 0; i < count; i++) add((long)i);
  add(2);
}

APART void static_loop(int count) {
#pragma omp for  // runs clang:loop=2 barrier=2
  for (int i = 0; i < count; i++) add(i);
  add(3);
}

APART void too_few_iterations(int count) {
#pragma omp for schedule(dynamic)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) add(i);
  add(4);
}

APART void in_order(int count) {
#pragma omp for ordered schedule(dynamic)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) {
#pragma omp ordered  // runs ordered=40
    add(i);
  }
  add(5);
}

APART void across(int count) {
#pragma omp for ordered(1) schedule(dynamic)  // runs loop=2 barrier=2
  for (int i = 1; i < count; i++) {
#pragma omp ordered depend(sink : i - 1)  // runs other_sync=?
    add(i);
#pragma omp ordered depend(source)
  }
  add(6);
}

APART void parts(void) {
#pragma omp sections  // runs sections=2 barrier=2
  {
#pragma omp section
    add(7);
#pragma omp section
    add(8);
  }
#pragma omp sections nowait  // runs sections=2
  {
#pragma omp section
    add(9);
  }
  add(10);
}

APART void once(void) {
#pragma omp single  // runs single=2 barrier=2
  add(11);
  add(12);
}

APART void twice(void) {
#pragma omp single nowait  // runs single=2
  add(13);
#pragma omp single nowait  // runs single=2
  add(14);
#pragma omp master  // runs clang:masked=2
  add(15);
#pragma omp barrier  // runs barrier=2
  add(16);
}

APART void copied(void) {
  int value = 0;
#pragma omp single copyprivate(value)  // runs single=2 barrier=? gcc-on-libomp:single=0
  value = 17;
  add(value);
}

static long sum;

APART void summed(int count) {
#pragma omp for schedule(dynamic) reduction(+ : sum)  // runs loop=2 barrier=2
  for (int i = 0; i < count; i++) sum += i;
  add(18);
}

static int carried = 1;

/* The compiler puts a barrier inside this loop. */
APART void carrying(int count) {
#pragma omp for schedule(dynamic) firstprivate(carried) lastprivate(carried)  // runs loop=2 barrier=?
  for (int i = 0; i < count; i++) add(carried = i);
  add(20);
}

APART void orphaned(int count) {
#pragma omp for schedule(dynamic)  // runs loop=1 barrier=1
  for (int i = 0; i < count; i++) add(i);
  add(19);
}

int main(int argc, char **argv) {
  (void)argv;
  int count = 20 * argc;
  for (int round = 0; round < 2; round++) {
#pragma omp parallel  // runs parallel=2
    {
      schedules(count);
      wide(count);
      static_loop(count);
      too_few_iterations(argc);
      in_order(count);
      across(count);
      parts();
      once();
      twice();
      copied();
      summed(count);
      carrying(count);
    }
  }
  orphaned(count);
  add(sum);
  return report();
}
