#include "cuda/library.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "borrow/guard.h"
#include "interpose/binding.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

struct cupti_functions cupti;
struct driver_functions driver;

/* The last file that was tried. CUPTI is loaded once, and perhaps on a small stack. */
static char path[PATH_MAX];

bool is_cuda_library(const struct module *module) {
  const char *name = image_soname(&module->image);
  return name_matches("libcu{dart,blas,fft,rand,solver,sparse,dnn,tensor,dss,statevec,dafor}*", name) ||
         name_matches("lib{nccl,npp,nvblas,nvlamath,nvshmem,magma,amgx}*", name);
}

bool is_way_to_driver(const struct module *module) {
  return name_matches("lib{cuda,cupti,acccuda,accdevice,accdevaux,cudadevice}.so*", image_soname(&module->image));
}

void library_refuse(const char *format, ...) {
  LOCKED;
  static char reason[PATH_MAX + 256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  remark("no_cupti", "the GPU's own times are missing: %s", reason);
}

const char *library_error_text(int error) {
  const char *text = NULL;
  return cupti.GetResultString && cupti.GetResultString(error, &text) == 0 && text ? text : "an unknown error";
}

/* The handle is kept, so the functions stay. */
bool library_find_driver(void) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
#define FIND(name, parameters) *(void **)&driver.name = library ? dlsym(library, "cu" #name) : NULL;
  CUDA_FUNCTIONS(FIND)
#undef FIND
  return library != NULL;
}

static void *open_in(const char *folder, size_t length, const char *subfolder, int major, int flags) {
  snprintf(path, sizeof path, "%.*s%slibcupti.so.%d", (int)length, folder, subfolder, major);
  return dlopen(path, RTLD_LAZY | flags);
}

/* The layouts of a toolkit, of NVIDIA's HPC SDK, and of the wheels for CUDA 13 and 12. */
static void *open_under(const char *root, int major) {
  static const char *const subfolders[] = {
      "/", "/lib64/", "/lib/", "/extras/CUPTI/lib64/", "/cuda/extras/CUPTI/lib64/", "/cu13/lib/", "/cuda_cupti/lib/"};
  void *library = NULL;
  for (size_t i = 0; root && *root && !library && i < COUNT_OF(subfolders); i++) {
    library = open_in(root, strlen(root), subfolders[i], major, 0);
  }
  return library;
}

/* Our own wheel lies in the same folder as NVIDIA's. */
static const char *root_beside(bool (*is_wanted)(const struct module *), const char *way) {
  static char root[PATH_MAX];
  LOCKED;
  modules_refresh();
  for (const struct module *module = modules; module; module = module->next) {
    const char *slash = strrchr(module->path, '/');
    if (!slash || !is_wanted(module)) continue;
    snprintf(root, sizeof root, "%.*s/%s", (int)(slash - module->path), module->path, way);
    return root;
  }
  return NULL;
}

static bool is_ours(const struct module *module) { return module->traits & MODULE_DUALPROF; }

static void *search(int major) {
  static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "NVHPC_ROOT", "CONDA_PREFIX"};
  void *library = open_in("", 0, "", major, 0);
  for (size_t i = 0; !library && i < COUNT_OF(variables); i++) library = open_under(getenv(variables[i]), major);
  if (!library) library = open_under(root_beside(is_cuda_library, ".."), major);
  if (!library) library = open_under(root_beside(is_cuda_library, "../.."), major);
  if (!library) library = open_under(root_beside(is_ours, "../../nvidia"), major);
  return library ? library : open_under("/usr/local/cuda", major);
}

/* One that the program has comes first, because two must not meet. A driver cannot serve one of a later CUDA. */
static void *open_any(void) {
  void *library = NULL;
  for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--) {
    library = open_in("", 0, "", major, RTLD_NOLOAD);
  }
  int version = 0;
  if (!driver.DriverGetVersion || driver.DriverGetVersion(&version) != 0) version = NEWEST_MAJOR * 1000;
  int newest = (int)smaller(NEWEST_MAJOR, version / 1000);
  for (int major = newest; !library && major >= OLDEST_MAJOR; major--) library = search(major);
  if (library) return library;
  if (newest < OLDEST_MAJOR) library_refuse("the driver is for CUDA %d, and CUPTI is read from CUDA 12 on", newest);
  library_refuse("libcupti.so.%d was not found; set CUDA_HOME, set DUALPROF_CUPTI to its path, or `pip install %s`",
                 newest, newest == OLDEST_MAJOR ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti");
  return NULL;
}

static void *open_named(const char *name) {
  void *library = NULL;
  for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--) library = open_under(name, major);
  if (library) return library;
  snprintf(path, sizeof path, "%s", name);
  library = dlopen(name, RTLD_LAZY);
  if (!library) library_refuse("DUALPROF_CUPTI names no libcupti that can be loaded (%s)", dlerror());
  return library;
}

bool library_load_cupti(void) {
  void *library = settings.cupti_path[0] ? open_named(settings.cupti_path) : open_any();
  if (!library) return false;
  const char *missing = NULL;
#define FIND(name, parameters) *(void **)&cupti.name = dlsym(library, "cupti" #name);
#define REQUIRE(name, parameters) missing = cupti.name ? missing : "cupti" #name;
  CUPTI_FUNCTIONS(FIND)
  CUPTI_OPTIONAL_FUNCTIONS(FIND)
  CUPTI_FUNCTIONS(REQUIRE)
  uint32_t version = CUPTI_ABI_OLDEST_VERSION;
  if (!missing && cupti.GetVersion) cupti.GetVersion(&version);
  if (missing) {
    library_refuse("%s is no libcupti: it lacks %s", path, missing);
  } else if (version < CUPTI_ABI_OLDEST_VERSION || version > CUPTI_ABI_NEWEST_VERSION) {
    library_refuse("%s has version %u, and only the records of CUDA 12 and 13 can be read", path, version);
  } else {
    note_fact("cupti.library", "%s", path);
    return true;
  }
  return false;
}
