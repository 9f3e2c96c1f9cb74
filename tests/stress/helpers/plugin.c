/* A library that is loaded and unloaded. A call adds 2. */
#include "stress.h"

void run_plugin(void) {
#pragma omp parallel num_threads(2)  // @region
  {
    burn(200);
    add(1);
  }
  add(0);
}
