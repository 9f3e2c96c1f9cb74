// Three loops through one template. The second is uneven, and the argument is the third's length in milliseconds.
#include <unistd.h>

#include <cstdlib>

#include "dualprof.h"
#include "loops.hpp"

int main(int count, char **arguments) {
  int last_ms = count > 1 ? (int)strtol(arguments[1], nullptr, 10) : 1;
  for (int step = 0; step < 6; step++) {
    forall(2, [](int) { usleep(1000); });                             // @first
    if (step % 2 == 0) forall(2, [](int i) { usleep(i * 100000); });  // @uneven
    if (step % 3 != 0) continue;
    dualprof::range named("last");
    forall(2, [=](int) { usleep(last_ms * 1000); });  // @last
  }
}
