/* The entry points of LLVM's and Intel's runtimes. A row only notes the call, which gives OMPT's events their place. */
#include <string.h>

#include "borrow/guard.h"
#include "ompt/ompt.h"
#include "record/place.h"
#include "record/span.h"

/* libomp answers "no tool" when this is the program's first OpenMP call. */
static int control_tool(int command, int modifier, void *argument) {
  enum { NO_TOOL = -2 };
  int answer = CALL_TARGET(noted_binding(), control_tool, command, modifier, argument);
  return answer == NO_TOOL ? control_command((uint64_t)command) : answer;
}

/* OMPT reports such a wait only when it is over. */
static void wait_for_iteration(void *ident, int32_t number, const int64_t *iteration) {
  const struct binding *binding = noted_binding();
  bool is_reported = sightings.ompt_is_ours;
  if (is_reported) iteration_wait_begin();
  CALL_TARGET(binding, wait_for_iteration, ident, number, iteration);
  if (is_reported) iteration_wait_end();
}

#define WIDTHS "{4,4u,8,8u}"

static const struct hook rows[] = {
    {"__kmpc_fork_call{,_if}", DP_PARALLEL, ENTRY_IDENT},
    {"__kmpc_serialized_parallel", DP_PARALLEL, ENTRY_IDENT},
    {"__kmpc_fork_teams", DP_TEAMS, ENTRY_IDENT},
    {"__kmpc_{,dist_}{for_static,dispatch}_init_" WIDTHS, DP_LOOP, ENTRY_IDENT},
    {"__kmpc_{,cancel_}barrier", DP_BARRIER, ENTRY_IDENT},
    {"__kmpc_{reduce,reduce_nowait,end_reduce,copyprivate}", DP_BARRIER, ENTRY_IDENT},
    {"__kmpc_single", DP_SINGLE, ENTRY_IDENT},
    {"__kmpc_{master,masked}", DP_MASKED, ENTRY_IDENT},
    {"__kmpc_critical{,_with_hint}", DP_CRITICAL, ENTRY_IDENT},
    {"__kmpc_ordered", DP_ORDERED, ENTRY_IDENT},
    {"__kmpc_doacross_wait", DP_OTHER_SYNC, ENTRY_IDENT, WRAP(wait_for_iteration), .scope = FOR_ANY},
    {"__kmpc_omp_task{,_with_deps,_begin_if0}", DP_TASK, ENTRY_IDENT},
    {"__kmpc_omp_{taskwait,taskwait_deps_51,wait_deps}", DP_TASKWAIT, ENTRY_IDENT},
    {"__kmpc_{,end_}taskgroup", DP_TASKGROUP, ENTRY_IDENT},
    {"__kmpc_{taskred,task_reduction}_modifier_init", DP_TASKGROUP, ENTRY_IDENT},
    {"__kmpc_taskloop{,_5}", DP_TASKLOOP, ENTRY_IDENT},
    {"__kmpc_cancel", DP_CANCEL, ENTRY_IDENT},
    {"__kmpc_error", DP_ERROR, ENTRY_IDENT},
    {"__tgt_target_kernel{,_nowait}", DP_COMPUTE, ENTRY_IDENT | ENTRY_KERNEL_MAPS | ENTRY_TARGET},
    {"__tgt_target_data_{begin,end,update}{,_nowait}_mapper", DP_DATA, ENTRY_IDENT | ENTRY_DATA_MAPS | ENTRY_TARGET},
    {"omp_control_tool", 0, 0, WRAP(control_tool), .scope = FOR_ANY},
    {0},
};

const struct hook_table ompt_hooks = {rows, {"__kmpc_", "__tgt_", "omp_control"}, is_programs_module, true};

/* libomptarget finds the tool through dlopen("libomp.so"), a name that only development packages provide, and on
 * Debian not in the loader's path. The runtime that is already loaded is the one that it wants. */
static void *before_dlopen(struct call *call) {
  const char *name = (const char *)call->registers[0];
  if (!name || strcmp(name, "libomp.so") != 0) return NULL;
  LOCKED;
  for (const struct module *module = modules; module; module = module->next) {
    if (!(module->traits & MODULE_OMPT) || module->is_program) continue;
    call->registers[0] = (uintptr_t)module->path;
    break;
  }
  return NULL;
}

static bool offloads(const struct module *importer) {
  return importer->traits & MODULE_OFFLOAD || strncmp(image_soname(&importer->image), "libLLVM", 7) == 0;
}

static const struct hook offload_rows[] = {{"dlopen", 0, ENTRY_UNNOTED, NULL, before_dlopen, FOR_ANY}, {0}};

const struct hook_table ompt_offload_hooks = {offload_rows, {"dlopen"}, offloads};
