// GCC gives no line to the barriers that end these loops, so theirs are approximate. The function's name is long.
static void fill_two_arrays_in_a_function_with_a_very_long_name(volatile int *first, volatile int *second, int length) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < length; i++) first[i] = i;
#pragma omp for
    for (int i = 0; i < length; i++) second[i] = first[length - 1 - i];
#pragma omp critical
    second[0]++;
  }
}

int main(void) {
  int first[100], second[100];
  fill_two_arrays_in_a_function_with_a_very_long_name(first, second, 100);
  return 0;
}
