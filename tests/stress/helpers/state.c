/* A thread's errno and floating-point state, and the loaded modules. */
#include <dlfcn.h>
#include <fenv.h>

#include "common.h"

/* libomp's own arithmetic is inexact. */
enum { EXCEPTIONS = ON_LIBOMP ? FE_ALL_EXCEPT & ~FE_INEXACT : FE_ALL_EXCEPT };

void holding_errno(work_function work, int value) {
  errno = value;
  work();
  CHECK(errno == value);
}

void holding_float_flags(work_function work, int raised) {
  fenv_t before;
  int flags = raised && !ON_LIBOMP ? FE_DIVBYZERO : 0; /* libomp clears them */
  feholdexcept(&before);
  fesetround(FE_UPWARD);
  feraiseexcept(flags);
  work();
  CHECK(fetestexcept(EXCEPTIONS) == flags);
  CHECK(fegetround() == FE_UPWARD);
  fesetenv(&before);
}

void trap_floats(void) {
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(EXCEPTIONS);
}

/* `work` runs while the plugin is loaded for the last time. */
void with_plugin(work_function work, const char *path, int loads) {
  for (int i = 1; i <= loads; i++) {
    void *plugin = dlopen(path, i % 2 ? RTLD_NOW : RTLD_LAZY);
    ((work_function)dlsym(plugin, "run_plugin"))();
    if (i == loads) work();
    CHECK(dlclose(plugin) == 0);
    CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
  }
}
