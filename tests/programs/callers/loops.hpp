// A small library of loops, in two layers as such libraries are.
#pragma once

template <class Body>
void run_loop(int count, Body body) {
#pragma omp parallel for num_threads(2)  // @directive
  for (int i = 0; i < count; i++) body(i);
}

template <class Body>
void forall(int count, Body body) {
  if (count > 0) run_loop(count, body);
}
