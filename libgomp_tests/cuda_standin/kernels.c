// Modules and launches. GCC's PTX is ignored: a kernel is the host's version of the same outlined function. clang's
// kernels take other arguments than its host functions, so they only take time.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

enum { JIT_INFO_LOG_BUFFER = 3, JIT_ERROR_LOG_BUFFER = 5 };
enum { FUNCTION_MAX_THREADS_PER_BLOCK = 0, FUNCTION_NUM_REGS = 4 };
enum { LAUNCH_PARAM_BUFFER_POINTER = 1 };

// A function or a variable of a module.
typedef struct Member {
  char *name;
  void (*kernel)(void *);
  CUdeviceptr variable;
  struct Member *next;
} Member;

typedef struct {
  Member *members;
  const void *image;  // clang's
} Module;

static char the_link;

DRIVER_API cuLinkCreate(unsigned count, const int *options, void *const *values, void **link) {
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == JIT_INFO_LOG_BUFFER || options[i] == JIT_ERROR_LOG_BUFFER) *(char *)values[i] = '\0';
  }
  *link = &the_link;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuLinkCreate);

DRIVER_API cuLinkAddData(void *link, int type, void *code, size_t bytes, const char *name, unsigned count, int *options,
                         void **values) {
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuLinkAddData);

DRIVER_API cuLinkComplete(void *link, void **image, size_t *bytes) {
  *image = link;
  *bytes = sizeof the_link;
  return CUDA_SUCCESS;
}

DRIVER_API cuLinkDestroy(void *link) { return CUDA_SUCCESS; }

DRIVER_API cuModuleLoadData(Module **module, const void *image) {
  *module = calloc(1, sizeof **module);
  return *module ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

DRIVER_API cuModuleLoadDataEx(Module **module, const void *image, unsigned count, int *options, void **values) {
  CUresult result = cuModuleLoadData(module, image);
  if (result == CUDA_SUCCESS) (*module)->image = image;
  return result;
}

DRIVER_API cuModuleLoad(Module **module, const char *path) { return cuModuleLoadData(module, NULL); }

DRIVER_API cuModuleUnload(Module *module) {
  device_wait();
  while (module->members) {
    Member *member = module->members;
    module->members = member->next;
    cuMemFree(member->variable);
    free(member->name);
    free(member);
  }
  free(module);
  return CUDA_SUCCESS;
}

static Member *add_member(Module *module, const char *name) {
  Member *member = malloc(sizeof *member);
  if (!member) abort();
  *member = (Member){.name = strdup(name), .next = module->members};
  module->members = member;
  return member;
}

static Symbol find_symbol(const Module *module, const char *name) {
  return module->image ? (Symbol){NULL, symbol_bytes_in(module->image, name)} : find_host_symbol(name);
}

DRIVER_API cuModuleGetFunction(Member **function, Module *module, const char *name) {
  Symbol symbol = find_symbol(module, name);
  if (!symbol.bytes) return CUDA_ERROR_NOT_FOUND;
  *function = add_member(module, name);
  (*function)->kernel = (void (*)(void *))symbol.address;
  return CUDA_SUCCESS;
}

// The plugin refuses a copy whose two addresses are equal, so the host's variable itself won't do.
DRIVER_API cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, Module *module, const char *name) {
  Symbol symbol = find_symbol(module, name);
  if (!symbol.bytes) return CUDA_ERROR_NOT_FOUND;
  CUresult result = cuMemAlloc(address, symbol.bytes);
  if (result != CUDA_SUCCESS) return result;
  if (symbol.address) memcpy(*address, symbol.address, symbol.bytes);
  add_member(module, name)->variable = *address;
  if (bytes) *bytes = symbol.bytes;
  return CUDA_SUCCESS;
}
ALSO_AS_V2(cuModuleGetGlobal);

DRIVER_API cuFuncGetAttribute(int *value, int attribute, const Member *function) {
  if (attribute != FUNCTION_MAX_THREADS_PER_BLOCK && attribute != FUNCTION_NUM_REGS) return CUDA_ERROR_INVALID_VALUE;
  *value = attribute == FUNCTION_NUM_REGS ? KERNEL_REGISTERS : 1024;
  return CUDA_SUCCESS;
}

DRIVER_API cuOccupancyMaxPotentialBlockSize(int *grid, int *block, const Member *function, void *sizer,
                                            size_t shared_bytes, int limit) {
  *grid = is_modelled() ? 264 : 1;
  *block = limit ? limit : 1024;
  return CUDA_SUCCESS;
}

// OpenACC launches list their parameters. OpenMP's pass no list, but one packed buffer among the extra options.
static void *first_parameter(void *const *parameters, void *const *extra) {
  if (parameters) return *(void **)parameters[0];
  for (; extra && extra[0]; extra += 2) {
    if ((uintptr_t)extra[0] == LAUNCH_PARAM_BUFFER_POINTER) return *(void **)extra[1];
  }
  return NULL;
}

// A kernel whose name begins with "illegal" is taken to fault, and is not run.
static void run_kernel(const Work *work) {
  if (strncmp(work->activity.name, "illegal", strlen("illegal")) == 0) sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!sticky_error && work->kernel) work->kernel(work->argument);
}

// Keeps a kernel's `parallel` from starting a pool of host threads.
static void run_openmp_kernel(const Work *work) {
  void (*set_num_threads)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "omp_set_num_threads");
  if (set_num_threads) set_num_threads(1);
  run_kernel(work);
}

DRIVER_API cuLaunchKernel(const Member *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                          void *const *parameters, void *const *extra) {
  TRACED("cuLaunchKernel", function->name);
  spend_us(4);
  migrate_managed_memory(stream);
  void *arguments = first_parameter(parameters, extra);
  work_submit((Work){.run = parameters ? run_kernel : run_openmp_kernel,
                     .stream = stream,
                     .activity = {.kind = "kernel",
                                  .name = function->name,
                                  .address = arguments,
                                  .grid = {grid_x, grid_y, grid_z},
                                  .block = {block_x, block_y, block_z},
                                  .shared_bytes = shared_bytes},
                     .needs_thread = !parameters,
                     .kernel = function->kernel,
                     .argument = arguments});
  return CUDA_SUCCESS;
}
