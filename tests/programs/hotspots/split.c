// Three functions do 60, 30 and 10% of each thread's work.
#define PART(name, tenths)                                                   \
  __attribute__((noinline)) static double name(double x) {                   \
    for (int i = 0; i < (tenths) * 6000000; i++) x = 0.1 * (tenths) * x + 1; \
    return x;                                                                \
  }

PART(sixty, 6)
PART(thirty, 3)
PART(ten, 1)

__attribute__((noinline)) static double solve(double x) {
#pragma omp parallel reduction(+ : x)  // @region
  for (int step = 0; step < 3; step++) x = ten(thirty(sixty(x)));
  return x;
}

int main(int argc, char **argv) {
  (void)argv;
  return solve(argc) < 0;
}
