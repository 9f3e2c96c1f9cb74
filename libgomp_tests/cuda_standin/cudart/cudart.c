// A stand-in for the runtime that nvcc 12 links into a program: what its stubs call. The kernels only take time.
#include <stddef.h>

int cuInit(unsigned flags);
int cuCtxSynchronize(void);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra);

enum { MOST_KERNELS = 8 };

typedef struct {
  unsigned x, y, z;
} Sizes;

// It begins as the stand-in driver's functions do.
static struct Kernel {
  const char *name;
  void *code;
  const void *stub;
} kernels[MOST_KERNELS];
static size_t kernel_count;
static Sizes next_grid, next_block;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__cudaRegisterFatBinary(void *binary) { return binary; }
void __cudaRegisterFatBinaryEnd(void *binary) {}
void __cudaUnregisterFatBinary(void *binary) {}
char __cudaInitModule(void *binary) { return 1; }

void __cudaRegisterFunction(void *binary, const void *stub, const char *name) {
  kernels[kernel_count++ % MOST_KERNELS] = (struct Kernel){name, NULL, stub};
}

unsigned __cudaPushCallConfiguration(Sizes grid, Sizes block) {
  next_grid = grid;
  next_block = block;
  return 0;
}

int __cudaPopCallConfiguration(Sizes *grid, Sizes *block) {
  *grid = next_grid;
  *block = next_block;
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

int cudaLaunchKernel(const void *stub, Sizes grid, Sizes block, void **arguments) {
  struct Kernel *kernel = kernels;
  while (kernel->stub != stub) kernel++;
  return cuInit(0) ||
         cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, NULL, arguments, NULL);
}

int cudaDeviceSynchronize(void) { return cuCtxSynchronize(); }
