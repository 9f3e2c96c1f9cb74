// A stand-in libcublas: one matrix product, launched through the driver as the real one's kernels are.
#include <stddef.h>
#include <stdlib.h>

int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra);

#define KERNEL "_Z11gemm_kernelIdEvPKT_S2_PS0_i"

typedef struct {
  void *function;
  void *stream;
} Handle;

typedef struct {
  const double *a, *b;
  double *c;
  size_t n;
} Product;

void gemm_kernel(Product *product) __asm__(KERNEL);

void gemm_kernel(Product *product) {
  size_t n = product->n;
  for (size_t cell = 0; cell < n * n; cell++) {
    product->c[cell] = 0;
    for (size_t k = 0; k < n; k++)
      product->c[cell] += product->a[(k * n) + (cell % n)] * product->b[(cell / n * n) + k];
  }
  free(product);
}

int cublasCreate_v2(Handle **handle) {
  void *module = NULL;
  *handle = calloc(1, sizeof **handle);
  return !*handle || cuModuleLoadData(&module, NULL) || cuModuleGetFunction(&(*handle)->function, module, KERNEL);
}

int cublasSetStream_v2(Handle *handle, void *stream) {
  handle->stream = stream;
  return 0;
}

// Only for square matrices, with alpha 1 and beta 0.
int cublasDgemm_v2(const Handle *handle, int transpose_a, int transpose_b, int m, int n, int k, const double *alpha,
                   const double *a, int lda, const double *b, int ldb, const double *beta, double *c, int ldc) {
  Product *product = malloc(sizeof *product);
  if (!product) return 1;
  product->a = a;
  product->b = b;
  product->c = c;
  product->n = (size_t)n;
  return cuLaunchKernel(handle->function, 32, 16, 1, 32, 8, 1, 96 << 10, handle->stream, (void *[]){&product}, NULL) !=
         0;
}
