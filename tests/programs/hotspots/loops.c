// Loops that only wait, and loops that work. Nothing runs them: their machine code is read.
#define ORDER 2  // acquire

double now(void);

struct node {
  struct node *next;
};

volatile int flag;

void waits_for_a_flag(void) {
  while (!flag) continue;
}

void waits_for_an_element(const int *done, int i, int step) {
  while (__atomic_load_n(&done[i - 1], ORDER) < step) continue;
}

void waits_for_a_double(const volatile double *level, double least) {
  while (*level < least) continue;
}

long waits_and_counts(void) {
  long rounds = 0;
  while (!flag) rounds++;
  return rounds;
}

void waits_with_a_fence(const int *turn, int own) {
  while (*turn != own) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void waits_for_a_lock(int *lock) {
  while (__atomic_exchange_n(lock, 1, ORDER)) continue;
}

void waits_for_two(const volatile int *left, const volatile int *right) {
  while (!*left || !*right) continue;
}

double works_until_told(double x) {
  while (!flag) x = 0.5 * x + 1;
  return x;
}

void works_on_a_clock(double end) {
  while (now() < end) continue;
}

void works_on_a_counter(void) {
  for (volatile int i = 0; i < 1000000; i++) continue;
}

void works_through_a_pointer(volatile int *count) {
  while (*count < 1000000) ++*count;
}

int works_on_a_search(const int *values, int wanted) {
  int i = 0;
  while (values[i] != wanted) i++;
  return i;
}

struct node *works_along_a_list(struct node *node) {
  while (node->next) node = node->next;
  return node;
}

void works_on_a_product(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i] += a[i * n + j] * b[j];
  }
}

void works_on_an_atomic_sum(_Atomic double *sum, double x) { *sum += x; }

void works_on_an_atomic_count(_Atomic int *count) { ++*count; }
