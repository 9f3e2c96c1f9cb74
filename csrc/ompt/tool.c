/* The tool slot: we take it only if nobody else would have. Then this registers the callbacks. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "borrow/exit.h"
#include "borrow/guard.h"
#include "borrow/memory.h"
#include "ompt/callbacks.h"
#include "ompt/ompt.h"
#include "record/span.h"
#include "spool/messages.h"
#include "spool/notes.h"
#include "spool/settings.h"

typedef struct omp_tool *start_function(unsigned version, const char *runtime);
typedef int set_callback_function(int callback, omp_function function);

static int on_control_tool(uint64_t command, uint64_t modifier, void *argument, const void *codeptr) {
  (void)modifier, (void)argument, (void)codeptr;
  return control_command(command);
}

enum use { ALWAYS, LOOP_DETAIL, FULL_DETAIL, IF_PREVIOUS_REFUSED };

#define ROW(number, name, use) {OMPT_CALLBACK_##number, use, #name, (omp_function)on_##name}

static const struct {
  enum omp_callback number;
  enum use use;
  const char *name;
  omp_function function;
} callbacks[] = {
    ROW(THREAD_BEGIN, thread_begin, ALWAYS),
    ROW(THREAD_END, thread_end, ALWAYS),
    ROW(PARALLEL_BEGIN, parallel_begin, ALWAYS),
    ROW(PARALLEL_END, parallel_end, ALWAYS),
    ROW(IMPLICIT_TASK, implicit_task, ALWAYS),
    ROW(TASK_CREATE, task_create, ALWAYS),
    ROW(TASK_SCHEDULE, task_schedule, ALWAYS),
    ROW(DEPENDENCES, dependences, ALWAYS),
    ROW(TASK_DEPENDENCE, task_dependence, ALWAYS),
    ROW(WORK, work, ALWAYS),
    ROW(DISPATCH, dispatch, LOOP_DETAIL),
    ROW(MASKED, masked, ALWAYS),
    ROW(SYNC_REGION, sync_region, ALWAYS),
    ROW(SYNC_REGION_WAIT, sync_region_wait, ALWAYS), /* only it shows where a taskgroup waits */
    ROW(REDUCTION, reduction, ALWAYS),
    ROW(LOCK_INIT, lock_init, ALWAYS),
    ROW(LOCK_DESTROY, lock_destroy, ALWAYS),
    ROW(MUTEX_ACQUIRE, mutex_acquire, ALWAYS),
    ROW(MUTEX_ACQUIRED, mutex_acquired, ALWAYS),
    ROW(MUTEX_RELEASED, mutex_released, ALWAYS),
    ROW(NEST_LOCK, nest_lock, ALWAYS),
    ROW(FLUSH, flush, FULL_DETAIL),
    ROW(CANCEL, cancel, ALWAYS),
    ROW(ERROR, error, ALWAYS),
    ROW(CONTROL_TOOL, control_tool, ALWAYS),
    ROW(DEVICE_INITIALIZE, device_initialize, ALWAYS),
    ROW(DEVICE_FINALIZE, device_finalize, ALWAYS),
    ROW(DEVICE_LOAD, device_load, ALWAYS),
    ROW(DEVICE_UNLOAD, device_unload, ALWAYS),
    ROW(TARGET_EMI, target_emi, ALWAYS),
    ROW(TARGET, target, IF_PREVIOUS_REFUSED),
    ROW(TARGET_DATA_OP_EMI, target_data_op_emi, ALWAYS),
    ROW(TARGET_DATA_OP, target_data_op, IF_PREVIOUS_REFUSED),
    ROW(TARGET_SUBMIT_EMI, target_submit_emi, ALWAYS),
    ROW(TARGET_SUBMIT, target_submit, IF_PREVIOUS_REFUSED),
    ROW(TARGET_MAP_EMI, target_map_emi, ALWAYS),
    ROW(TARGET_MAP, target_map, IF_PREVIOUS_REFUSED),
};

static void note_answer(const char *name, int answer) {
  static const char *const words[] = {"error", "never", "impossible", "sometimes", "sometimes_paired", "always"};
  char key[64];
  snprintf(key, sizeof key, "callback.%s", name);
  if (answer >= OMPT_SET_ERROR && answer <= OMPT_SET_ALWAYS) {
    note_fact(key, "%s", words[answer]);
  } else {
    note_fact(key, "%d", answer);
  }
}

static set_callback_function *set;

static bool is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

/* To report the end of a critical, libomp reads the state of the thread that started it, and crashes if that thread has
 * ended. Only the main thread is trusted to stay, since withdrawing a callback that is in use is itself a race. */
static void stop_release_reports(void) {
  PUBLISH(releases_unreported, true);
  set(OMPT_CALLBACK_MUTEX_RELEASED, NULL);
}

void on_thread_end(uint64_t *thread_data) {
  (void)thread_data;
  WRITING_END(thread);
  if (thread) span_instant(thread, DP_THREAD_END, 0);
  if (!releases_unreported && is_main_thread()) stop_release_reports();
}

static int initialize(omp_lookup lookup, int initial_device, uint64_t *tool_data) {
  (void)initial_device, (void)tool_data;
  GUARDED;
  sightings.ompt_active = true;
  if (!thread_ensure()) return 0;
  sightings.ompt_is_ours = true;
  set = lookup ? (set_callback_function *)lookup("ompt_set_callback") : NULL;
  if (!set) {
    warn("no_callbacks", "OpenMP events are not recorded: the runtime offers no ompt_set_callback");
    return 0;
  }
  int answer = OMPT_SET_ERROR;
  for (size_t i = 0; i < COUNT_OF(callbacks); i++) {
    if (callbacks[i].use == IF_PREVIOUS_REFUSED && answer >= OMPT_SET_SOMETIMES) continue;
    answer = set((int)callbacks[i].number, callbacks[i].function);
    note_answer(callbacks[i].name, answer);
    enum use use = callbacks[i].use;
    if ((use == FULL_DETAIL && !settings.full_detail) || (use == LOOP_DETAIL && !settings.loop_detail))
      set((int)callbacks[i].number, NULL);
  }
  if (!is_main_thread()) stop_release_reports();
  return 1;
}

/* Events may still follow, and the process may go on; the recording ends at exit. */
static void finalize(uint64_t *tool_data) {
  (void)tool_data;
  ompt_flush_devices();
  PUBLISH(sightings.ompt_finalized, true);
  last_call.origin.entry = NULL; /* a later call then shows that constructs were missed */
}

static struct omp_tool *try_other(start_function *start, const char *path, unsigned version, const char *runtime) {
  struct omp_tool *tool = start ? start(version, runtime) : NULL;
  if (!tool) return NULL;
  sightings.ompt_active = true;
  warn("other_tool", "OpenMP events are not recorded: the runtime takes one tool, and %s is one", path);
  thread_ensure();
  return tool;
}

/* Being preloaded, we are asked before the program's libraries. The program itself is always asked before us. */
static struct omp_tool *try_loaded_tools(unsigned version, const char *runtime) {
  start_function *start = NULL;
  static char path[PATH_MAX];
  {
    LOCKED;
    modules_refresh();
    for (const struct module *module = modules; module && !start; module = module->next) {
      if (module->traits || module->is_program) continue;
      start = (start_function *)image_lookup(&module->image, "ompt_start_tool");
      snprintf(path, sizeof path, "%s", module->path);
    }
  }
  return try_other(start, path, version, runtime);
}

/* Those listed before us in OMP_TOOL_LIBRARIES, or all if we are not in it. */
static struct omp_tool *try_listed_tools(unsigned version, const char *runtime) {
  const char *variable = getenv("OMP_TOOL_LIBRARIES");
  char *list = variable ? memory_copy_text(variable) : NULL, *rest = list;
  struct omp_tool *tool = NULL;
  for (const char *path; !tool && (path = strsep(&rest, ":"));) {
    void *library = *path ? dlopen(path, RTLD_LAZY) : NULL;
    if (!library) continue;
    if (dlsym(library, "dualprof_owner")) break;
    tool = try_other((start_function *)dlsym(library, "ompt_start_tool"), path, version, runtime);
  }
  if (list) dlerror();
  memory_give_back(list);
  return tool;
}

/* LLVM's runtime loads Archer by itself, if no tool comes first. Without it ThreadSanitizer reports false races. */
static bool leaves_slot_to_archer(const char *runtime) {
  if (!has_thread_sanitizer() || !runtime || !name_matches("{LLVM,Intel(R)} OMP*", runtime)) return false;
  sightings.ompt_active = true;
  warn("other_tool",
       "OpenMP events are not recorded: the runtime takes one tool, and ThreadSanitizer needs that to be Archer");
  thread_ensure();
  return true;
}

struct omp_tool *ompt_start(unsigned version, const char *runtime) {
  static struct omp_tool tool = {initialize, finalize, 0};
  /* Another tool may look for the next one in line, and find us. */
  static THREAD_LOCAL bool asking;
  if (asking) return NULL;
  int error = errno;
  asking = true;
  struct omp_tool *other = try_loaded_tools(version, runtime);
  if (!other) other = try_listed_tools(version, runtime);
  asking = false;
  errno = error;
  if (other || leaves_slot_to_archer(runtime)) return other;
  note_fact("runtime.ompt", "%s", runtime ? runtime : "unnamed");
  return &tool;
}
