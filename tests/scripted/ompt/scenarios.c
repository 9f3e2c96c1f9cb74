// Usage: scenarios NAME ["ENTRY_POINT ..."]. Without arguments, lists the names. README.md describes them.
#include <stdio.h>
#include <string.h>

#include "../truth.h"
#include "runtime.h"

enum { STEPS = 20, UPDATE_PERIOD = 5, BYTES = 1 << 16 };

static char grid[BYTES];

// The device's memory is not the host's to read: a tool that tries will crash.
static void *const device_grid = (void *)0x7e0000000000;

static void enter_data(void) {
  target_begin(__LINE__, ompt_target_enter_data);  // @enter_data
  data_operation(ompt_target_data_alloc, grid, device_grid, BYTES);
  data_operation(ompt_target_data_transfer_to_device, grid, device_grid, BYTES);
  target_end();
}

static void sweep(void) {
  target_begin(__LINE__, ompt_target);  // @sweep
  kernel(1000);
  target_end();
}

static void update(void) {
  target_begin(__LINE__, ompt_target_update);  // @update
  data_operation(ompt_target_data_transfer_from_device, grid, device_grid, BYTES);
  target_end();
}

static void exit_data(void) {
  target_begin(__LINE__, ompt_target_exit_data);  // @exit_data
  data_operation(ompt_target_data_transfer_from_device, grid, device_grid, BYTES);
  data_operation(ompt_target_data_delete, grid, device_grid, BYTES);
  target_end();
}

static void solve(int64_t pause_us) {
  enter_data();
  for (int step = 1; step <= STEPS; step++) {
    sweep();
    if (step % UPDATE_PERIOD == 0) update();
    sleep_us(pause_us);
  }
  exit_data();
}

static void finish(void) {
  device_finalize();
  runtime_finalize();
}

static void solve_quickly(void) {
  solve(0);
  finish();
}

// In a second, the drift adds up to 100 microseconds.
static void solve_for_a_second(void) {
  solve(1000000 / STEPS);
  finish();
}

static void solve_without_device_finalize(void) {
  solve(0);
  runtime_finalize();
}

// Small values may be assigned one day; large ones don't fit in a byte. Known ones follow, and must stay intact.
static void unknown_host_values(void) {
  work(__LINE__, 29);                                        // @unknown_work
  work(__LINE__, 70000);                                     // @large_work
  sync_region(__LINE__, 27);                                 // @unknown_sync
  sync_region(__LINE__, 70003);                              // @large_sync
  mutex(__LINE__, 25);                                       // @unknown_mutex
  mutex(__LINE__, 70005);                                    // @large_mutex
  task(__LINE__, 23);                                        // @unknown_status
  task(__LINE__, 70001);                                     // @large_status
  work(__LINE__, ompt_work_loop_dynamic);                    // @loop
  sync_region(__LINE__, ompt_sync_region_barrier_explicit);  // @barrier
  mutex(__LINE__, ompt_mutex_critical);                      // @critical
  task(__LINE__, ompt_task_complete);                        // @task
}

static void unknown_values(void) {
  parallel_region(__LINE__, unknown_host_values);  // @parallel
  target_begin(__LINE__, (ompt_target_t)31);       // @unknown_target
  data_operation(30, grid, device_grid, BYTES);
  data_operation(70002, grid, device_grid, BYTES);
  target_end();
  solve_quickly();
}

static void openmp_6(void) {
  enum { TRANSFER = 7, MEMSET = 8, RECTANGLE = 9, ASYNC = 16 };
  target_begin(__LINE__, ompt_target_update);
  for (int async = 0; async <= ASYNC; async += ASYNC) {
    for (int type = TRANSFER; type <= RECTANGLE; type++) {
      data_operation(type + async, grid, device_grid, type == MEMSET ? 300 : 100);
      if (type != MEMSET) data_operation_to_host(type + async, grid, device_grid, 200);
    }
  }
  target_end();
  finish();
}

static void map_and_unload(void) {
  target_begin(__LINE__, ompt_target);  // @mapped
  data_operation(ompt_target_data_alloc, grid, device_grid, BYTES);
  target_map(grid, device_grid, BYTES, ompt_target_map_flag_to | ompt_target_map_flag_from);
  data_operation(ompt_target_data_transfer_to_device, grid, device_grid, BYTES);
  kernel(1000);
  data_operation(ompt_target_data_transfer_from_device, grid, device_grid, BYTES);
  data_operation(ompt_target_data_delete, grid, device_grid, BYTES);
  target_end();
  device_unload();
  finish();
}

static void late_loop(void) {
  work(__LINE__, ompt_work_loop_static);  // @late_loop
}

static void after_finalize(void) {
  solve_quickly();
  parallel_region(__LINE__, late_loop);  // @late_parallel
  enter_data();
  sweep();
  exit_data();
}

static const struct {
  const char *name;
  void (*play)(void);
  Quirks quirks;
} scenarios[] = {
    {"tracing", solve_quickly, {0}},
    {"drift", solve_for_a_second, {0}},
    {"drift-translated", solve_for_a_second, {.translates_time = true}},
    {"drift-coarse-clock", solve_for_a_second, {.coarse_clock = true}},
    {"whole-buffers", solve_quickly, {.whole_buffers = true}},
    {"no-device-finalize", solve_without_device_finalize, {0}},
    {"empty-buffers", solve_quickly, {.empty_buffers = true}},
    {"late-records", solve_quickly, {.late_records = true}},
    {"unordered-records", solve_quickly, {.unordered_records = true}},
    {"reversed-records", solve_quickly, {.reversed_records = true}},
    {"bad-thread-ids", solve_quickly, {.bad_thread_ids = true}},
    {"unknown-ids", solve_quickly, {.unknown_ids = true}},
    {"no-emi", solve_quickly, {.refuses_emi = true, .no_device_lookup = true}},
    {"no-emi-tracing", solve_quickly, {.refuses_emi = true}},
    {"unknown-values", unknown_values, {0}},
    {"no-device-lookup", solve_quickly, {.no_device_lookup = true}},
    {"lookup-some", solve_quickly, {.withheld = "ompt_get_thread_data ompt_get_unique_id ompt_get_device_time"}},
    {"lookup-nothing", solve_quickly, {.withheld = "*"}},
    {"map-and-unload", map_and_unload, {0}},
    {"after-finalize", after_finalize, {0}},
    {"openmp-6", openmp_6, {0}},
    {"stuck", solve_quickly, {.stuck = true}},
    {"stuck-and-idle", finish, {.stuck = true}},
};

int main(int argc, char **argv) {
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
    if (argc == 1) puts(scenarios[i].name);
    if (argc == 1 || strcmp(argv[1], scenarios[i].name) != 0) continue;
    quirks = scenarios[i].quirks;
    if (argc > 2) quirks.withheld = argv[2];
    runtime_start();
    device_start();
    scenarios[i].play();
    device_report();
    truth_print();
    return 0;
  }
  if (argc > 1) (void)fprintf(stderr, "no scenario is called %s; run without arguments for a list\n", argv[1]);
  return argc > 1 ? 2 : 0;
}
