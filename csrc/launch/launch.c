/* The `dualprof` command. Some variables that are meant for the program would stop Python before any of our code runs,
 * so this holds them back and starts the script beside it. dualprof/cli/inherited.py undoes that. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define HELD "DUALPROF_HELD_"
#define PRELOAD "LD_PRELOAD="
#define SCRIPT "_dualprof"

enum { UNUSABLE = 2, ADDED_ENTRIES = 3 };

/* They steer Python, NumPy or the runtimes under it, or would load the recorder. */
static const char *const held_prefixes[] = {"PYTHON", "_PYTHON", "__PYVENV_", "NPY_", "NUMPY_", "OPENBLAS_", "MKL_",
                                            "OMP_",   "GOMP_",   "KMP_",      "ACC_", "NVTX_",  PRELOAD,     HELD};

_Noreturn static void fail(const char *what) {
  fprintf(stderr, "dualprof: %s: %s; install dualprof again with pip\n", what, strerror(errno));
  _exit(UNUSABLE);
}

static void *allocate(size_t size) {
  void *memory = calloc(1, size);
  if (memory) return memory;
  fputs("dualprof: out of memory\n", stderr);
  _exit(UNUSABLE);
}

static char *joined(const char *first, const char *second) {
  size_t size = strlen(first) + strlen(second) + 1;
  char *text = allocate(size);
  snprintf(text, size, "%s%s", first, second);
  return text;
}

static bool is_held(const char *entry) {
  for (size_t i = 0; i < sizeof held_prefixes / sizeof *held_prefixes; i++) {
    if (strncmp(entry, held_prefixes[i], strlen(held_prefixes[i])) == 0) return true;
  }
  return false;
}

/* Other preloads stay, since a site may need them to reach its files. */
static char *preloads_without_recorder(const char *list) {
  char *entry = joined(PRELOAD, list), *end = entry + strlen(PRELOAD);
  for (size_t length; *list; list += length + (list[length] != '\0')) {
    length = strcspn(list, ": ");
    const char *slash = memrchr(list, '/', length), *name = slash ? slash + 1 : list;
    if (strncmp(name, "libdualprof", strlen("libdualprof")) != 0) end = mempcpy(end, list, length + 1);
  }
  *end = '\0';
  return entry;
}

static bool is_ignored(int number) {
  struct sigaction action;
  return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static char **environment_for_python(void) {
  size_t count = 0;
  while (environ[count]) count++;
  char **entries = (char **)allocate((count + ADDED_ENTRIES) * sizeof *entries);
  for (size_t i = 0; i < count; i++) entries[i] = is_held(environ[i]) ? joined(HELD, environ[i]) : environ[i];
  /* Python ignores these two for itself, and forgets what it inherited. */
  static char ignored[64];
  snprintf(ignored, sizeof ignored, "DUALPROF_IGNORED_SIGNALS=%x",
           (unsigned)is_ignored(SIGPIPE) << (SIGPIPE - 1) | (unsigned)is_ignored(SIGXFSZ) << (SIGXFSZ - 1));
  entries[count++] = ignored;
  const char *preloads = getenv("LD_PRELOAD");
  if (preloads) entries[count] = preloads_without_recorder(preloads);
  return entries;
}

static char *find_script(void) {
  static char folder[PATH_MAX];
  const char *started_as = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
  if (!realpath(started_as, folder) && !realpath("/proc/self/exe", folder)) fail("cannot find this command's folder");
  strrchr(folder, '/')[1] = '\0';
  return joined(folder, SCRIPT);
}

/* The installer wrote it into the script's first line, with any spaces, at which the kernel would split it. */
static char *interpreter_of(const char *script) {
  static char line[PATH_MAX + 4];
  FILE *file = fopen(script, "re");
  if (!file || !fgets(line, sizeof line, file)) fail("cannot read " SCRIPT ", which belongs beside this command");
  fclose(file);
  line[strcspn(line, "\r\n")] = '\0';
  return line + strlen("#!");
}

int main(int count, char **arguments) {
  char **command = (char **)allocate(((size_t)count + 3) * sizeof *command), **environment = environment_for_python();
  command[1] = find_script();
  command[0] = interpreter_of(command[1]);
  for (int i = 1; i < count; i++) command[i + 1] = arguments[i];
  execve(command[0], command, environment);
  execve(command[1], command + 1, environment); /* A packager may have put options in that line. */
  fail("cannot start the Python that installed it");
}
