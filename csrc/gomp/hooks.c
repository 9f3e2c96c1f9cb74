/* GCC's entry points. For libgomp a row records the construct; for a runtime with a tool interface it only notes the
 * call, which gives that interface's events their place. A row that does more than note names each function, because
 * one that we have not met may take other arguments. */
#include "gomp/hooks.h"

#include "gomp/gomp.h"

#define BODY ENTRY_BODY_FIRST
#define LOCK GOMP_HAS_ARGUMENT
#define NEST_LOCK (GOMP_HAS_ARGUMENT | GOMP_NESTABLE)
#define FORTRAN "{,_}"
#define SCHEDULES "{,nonmonotonic_,maybe_nonmonotonic_}{static,dynamic,guided,runtime}"
#define LOOPS "GOMP_loop_{,ull_}{,ordered_}"

static const struct hook rows[] = {
    {"GOMP_parallel", DP_PARALLEL, BODY, .before = gomp_before_parallel},
    {"GOMP_parallel_reductions", DP_PARALLEL, BODY | GOMP_READS_DATA, .before = gomp_before_parallel},
    {"GOMP_parallel_start", DP_PARALLEL, BODY, WRAP(gomp_parallel_start)},
    {"GOMP_parallel_end", 0, 0, WRAP(gomp_parallel_end)},
    {"GOMP_parallel_loop_" SCHEDULES "_start", DP_PARALLEL, BODY | GOMP_HAS_LOOP, WRAP(gomp_parallel_start)},
    {"GOMP_parallel_loop_" SCHEDULES, DP_PARALLEL, BODY | GOMP_HAS_LOOP, .before = gomp_before_parallel},
    {"GOMP_parallel_sections_start", DP_PARALLEL, BODY | GOMP_HAS_SECTIONS, WRAP(gomp_parallel_start)},
    {"GOMP_parallel_sections", DP_PARALLEL, BODY | GOMP_HAS_SECTIONS, .before = gomp_before_parallel},
    {"GOMP_teams_reg", DP_TEAMS, BODY, .before = gomp_before_teams},
    {"GOMP_teams4", DP_TEAMS, 0, WRAP(gomp_teams_step)},

    {"GOMP_loop_{,ull_}doacross_{,static_,dynamic_,guided_,runtime_}start", DP_LOOP, 0, NULL, gomp_before_nest,
     FOR_ANY},
    {LOOPS "start", DP_LOOP, .before = gomp_before_work},
    {LOOPS SCHEDULES "_start", DP_LOOP, .before = gomp_before_work},
    {"GOMP_sections{,2}_start", DP_SECTIONS, .before = gomp_before_work},
    {LOOPS SCHEDULES "_next", 0, ENTRY_OF_CHUNKS, .before = gomp_before_chunk},
    {"GOMP_sections_next", 0, ENTRY_OF_CHUNKS, .before = gomp_before_chunk},
    {"GOMP_{loop,sections}_end_nowait", .before = gomp_before_work_end},
    {"GOMP_{loop,sections}_end{,_cancel}", DP_BARRIER, 0, WRAP(gomp_work_end)},
    {"GOMP_single_start", DP_SINGLE, 0, WRAP(gomp_single)},
    {"GOMP_single_copy_start", DP_SINGLE, 0, WRAP(gomp_single_copy_start)},
    {"GOMP_single_copy_end", DP_BARRIER, 0, WRAP(gomp_single_copy_end)},
    {"GOMP_barrier{,_cancel}", DP_BARRIER, 0, WRAP(gomp_barrier)},
    {"GOMP_doacross_{,ull_}wait", DP_OTHER_SYNC, 0, WRAP(gomp_wait_for_iteration), gomp_before_iteration, FOR_ANY},
    {"GOMP_cancel", DP_CANCEL, .before = gomp_before_cancel},
    {"GOMP_{error,warning}", DP_ERROR, .before = gomp_before_error},

    {"GOMP_critical_start", DP_CRITICAL, 0, WRAP(gomp_acquire)},
    {"GOMP_critical_end", DP_CRITICAL, 0, WRAP(gomp_release)},
    {"GOMP_critical_name_start", DP_CRITICAL, LOCK, WRAP(gomp_acquire)},
    {"GOMP_critical_name_end", DP_CRITICAL, LOCK, WRAP(gomp_release)},
    {"GOMP_atomic_start", DP_ATOMIC, 0, WRAP(gomp_acquire)},
    {"GOMP_atomic_end", DP_ATOMIC, 0, WRAP(gomp_release)},
    {"GOMP_ordered_start", DP_ORDERED, 0, WRAP(gomp_acquire)},
    {"GOMP_ordered_end", DP_ORDERED, 0, WRAP(gomp_release)},
    {"omp_set_lock" FORTRAN, DP_LOCK, LOCK, WRAP(gomp_acquire)},
    {"omp_unset_lock" FORTRAN, DP_LOCK, LOCK, WRAP(gomp_release)},
    {"omp_test_lock" FORTRAN, DP_LOCK, LOCK, WRAP(gomp_test_lock)},
    {"omp_set_nest_lock" FORTRAN, DP_LOCK, NEST_LOCK, WRAP(gomp_acquire)},
    {"omp_unset_nest_lock" FORTRAN, DP_LOCK, NEST_LOCK, WRAP(gomp_release)},
    {"omp_test_nest_lock" FORTRAN, DP_LOCK, NEST_LOCK, WRAP(gomp_test_lock)},
    {"omp_init_{,nest_}lock{,_with_hint}" FORTRAN, DP_LOCK_INIT, .before = gomp_before_lock_life},
    {"omp_destroy_{,nest_}lock" FORTRAN, DP_LOCK_DESTROY, .before = gomp_before_lock_life},

    {"GOMP_task", DP_TASK, BODY, .before = gomp_before_task},
    {"GOMP_taskloop{,_ull}", DP_TASKLOOP, BODY, .before = gomp_before_taskloop},
    {"GOMP_taskwait", DP_TASKWAIT, 0, WRAP(gomp_taskwait)},
    {"GOMP_taskwait_depend", DP_TASKWAIT, GOMP_HAS_ARGUMENT, WRAP(gomp_taskwait)},
    {"GOMP_taskgroup_start", DP_TASKGROUP, .before = gomp_before_taskgroup},
    {"GOMP_taskgroup_end", 0, 0, WRAP(gomp_taskgroup_end)},
    {"omp_fulfill_event" FORTRAN, .before = gomp_before_fulfill},

    {"GOMP_target{,_ext}", DP_COMPUTE, ENTRY_BODY_SECOND, .before = gomp_before_target},
    {"GOMP_target_data{,_ext}", DP_DATA, GOMP_ENTERS, .before = gomp_before_target_data},
    {"GOMP_target_end_data", DP_DATA, .before = gomp_before_target_data_end},
    {"GOMP_target_update{,_ext}", DP_DATA, .before = gomp_before_target},
    {"GOMP_target_enter_exit_data", DP_DATA, GOMP_ENTERS | GOMP_EXITS, .before = gomp_before_target},
    {"omp_target_*", DP_OTHER_DATA_OP, ENTRY_DEVICE_API},

    {"GOACC_parallel{,_keyed}", DP_COMPUTE, ENTRY_OPENACC | ENTRY_BODY_SECOND, NULL, goacc_before_construct, FOR_ANY},
    {"GOACC_data_start", DP_DATA, ENTRY_OPENACC, NULL, goacc_before_data, FOR_ANY},
    {"GOACC_data_end", DP_DATA, ENTRY_OPENACC, NULL, goacc_before_data_end, FOR_ANY},
    {"GOACC_{enter,exit,enter_exit}_data", DP_DATA, ENTRY_OPENACC, NULL, goacc_before_construct, FOR_ANY},
    {"GOACC_{update,declare}", DP_DATA, ENTRY_OPENACC, NULL, goacc_before_construct, FOR_ANY},
    {"GOACC_wait", DP_WAIT, ENTRY_OPENACC | ENTRY_DEVICE_API, NULL, goacc_before_construct, FOR_ANY},
    {"acc_{on_device,prof_}*"},
    {"acc_*", DP_OTHER_DATA_OP, ENTRY_OPENACC | ENTRY_DEVICE_API},

    /* These are known, and need no record. */
    {"GOMP_{doacross_post,doacross_ull_post,cancellation_point,scope_start,teams,interop}"},
    {"GOMP_{taskyield,taskwait_depend_nowait,task_reduction_remap,workshare_task_reduction_unregister}"},
    {"GOMP_{taskgroup_reduction,offload}_{register,unregister}{,_ver}"},
    {"GOMP_{alloc,free,add_alloc,is_alloc,target_map_indirect_ptr}"},
    {"GOMP_PLUGIN_*"},
    {"GOACC_get_{num_threads,thread_num}"},
    {"omp_*"},
    {"{GOMP,GOACC}_*", .traits = ENTRY_UNKNOWN},
    {0},
};

const struct hook_table gomp_hooks = {rows, {"GOMP_", "GOACC_", "omp_", "acc_"}, is_programs_module, true};
