// Usage: scenarios NAME. Without arguments, lists the names. README.md describes them.
// All play the same program, which raises each of the 25 events. They differ in the runtime that they imitate.
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "../driver.h"
#include "../truth.h"
#include "runtime.h"

#define DIRECTIVE(construct, queue) {acc_construct_##construct, __FILE__, __func__, __LINE__, queue}

enum { STEPS = 4, BYTES = 1 << 16, SYNC = acc_async_sync };

static char grid_data[BYTES];
static char halo_data[BYTES / 4];

// The device's memory is not the host's to read: a tool that tries will crash.
static const Subject grid = {
    .variable = "grid", .bytes = sizeof grid_data, .host = grid_data, .device = (void *)0x7e0000000000};
static const Subject halo = {
    .variable = "halo", .bytes = sizeof halo_data, .host = halo_data, .device = (void *)0x7e0000100000};
static const Subject nothing;
static const Subject implied = {.implicit = true};

static void once(acc_event_t event, const Directive *directive, Subject subject) { emit(event, directive, &subject); }

// Each end event's number follows its start's.
static void pair(acc_event_t start, const Directive *directive, Subject subject) {
  emit(start, directive, &subject);
  int stream = directive->async < 0 ? 0 : (int)directive->async;
  if (subject.kernel) driver_launch(stream);
  if (subject.variable) driver_copy(stream, start == acc_ev_enqueue_upload_start, subject.bytes);
  if (start == acc_ev_wait_start) driver_wait(stream);
  sleep_us(200);
  emit(start + 1, directive, &subject);
}

static void enter_data(const Directive *directive) {
  Subject region = nothing;
  emit(acc_ev_enter_data_start, directive, &region);
  for (int i = 0; i < 2; i++) {
    once(acc_ev_alloc, directive, i ? halo : grid);
    once(acc_ev_create, directive, i ? halo : grid);
  }
  pair(acc_ev_enqueue_upload_start, directive, grid);
  pair(acc_ev_wait_start, directive, implied);
  emit(acc_ev_enter_data_end, directive, &region);
}

static void exit_data(const Directive *directive) {
  Subject region = nothing;
  emit(acc_ev_exit_data_start, directive, &region);
  pair(acc_ev_enqueue_download_start, directive, grid);
  pair(acc_ev_wait_start, directive, implied);
  for (int i = 0; i < 2; i++) {
    once(acc_ev_delete, directive, i ? halo : grid);
    once(acc_ev_free, directive, i ? halo : grid);
  }
  emit(acc_ev_exit_data_end, directive, &region);
}

static void compute(const Directive *directive, const char *kernel) {
  Subject region = nothing;
  emit(acc_ev_compute_construct_start, directive, &region);
  pair(acc_ev_enqueue_launch_start, directive, (Subject){.kernel = kernel});
  if (directive->async == SYNC) pair(acc_ev_wait_start, directive, implied);
  emit(acc_ev_compute_construct_end, directive, &region);
}

static void update(const Directive *directive, acc_event_t transfer, Subject variable) {
  Subject region = nothing;
  emit(acc_ev_update_start, directive, &region);
  pair(transfer, directive, variable);
  emit(acc_ev_update_end, directive, &region);
}

static void step(void) {
  const Directive sweep = DIRECTIVE(parallel, 1);     // @sweep
  const Directive send_halo = DIRECTIVE(update, 2);   // @send_halo
  const Directive edges = DIRECTIVE(kernels, 2);      // @edges
  const Directive fetch_halo = DIRECTIVE(update, 2);  // @fetch_halo
  const Directive wait_first = DIRECTIVE(wait, 1);    // @wait_first
  const Directive wait_second = DIRECTIVE(wait, 2);   // @wait_second
  compute(&sweep, "step_sweep_gpu");
  update(&send_halo, acc_ev_enqueue_upload_start, halo);
  compute(&edges, "step_edges_gpu");
  update(&fetch_halo, acc_ev_enqueue_download_start, halo);
  pair(acc_ev_wait_start, &wait_first, nothing);
  emit(acc_ev_wait_start, &wait_second, &(Subject){0});
  driver_wait(2);
  halo_data[0]++;  // The download arrives only now.
  emit(acc_ev_wait_end, &wait_second, &(Subject){0});
}

static void solve(void) {
  const Directive init = DIRECTIVE(init, SYNC);          // @init
  const Directive data = DIRECTIVE(data, SYNC);          // @data
  const Directive norm = DIRECTIVE(serial, SYNC);        // @norm
  const Directive shutdown = DIRECTIVE(shutdown, SYNC);  // @shutdown
  pair(acc_ev_device_init_start, &init, nothing);
  enter_data(&data);
  for (int i = 0; i < STEPS; i++) step();
  compute(&norm, "solve_norm_gpu");
  exit_data(&data);
  pair(acc_ev_device_shutdown_start, &shutdown, nothing);
  once(acc_ev_runtime_shutdown, &shutdown, implied);
}

// NVIDIA GPUs are type 4 for PGI's heirs, which is GCC's `not_host`, and type 2 for Cray, which is GCC's `host`.
static const struct {
  const char *name;
  Vendor vendor;
} scenarios[] = {
    {"nvidia", {.version = 201711, .device_type = 4}},
    {"cray", {.version = 201711, .device_type = 2, .wide_device_type = true}},
    {"null-lookup", {.version = 201711, .device_type = 4, .null_lookup = true}},
    {"devel-omp", {.version = 201711, .device_type = acc_device_nvidia, .null_lookup = true}},
    {"llvm", {.version = 202506, .device_type = 4, .sync_is_minus_one = true}},
    {"short",
     {.version = 201510,
      .device_type = 4,
      .prof_bytes = offsetof(acc_prof_info, src_file),
      .data_bytes = offsetof(acc_data_event_info, host_ptr),
      .launch_bytes = offsetof(acc_launch_event_info, num_gangs),
      .api_bytes = offsetof(acc_api_info, device_handle)}},
    {"shortest",
     {.version = 201510,
      .device_type = 4,
      .prof_bytes = offsetof(acc_prof_info, device_number),
      .data_bytes = offsetof(acc_other_event_info, tool_info),
      .launch_bytes = offsetof(acc_other_event_info, tool_info),
      .other_bytes = offsetof(acc_other_event_info, tool_info),
      .api_bytes = offsetof(acc_api_info, device_type)}},
};

int main(int argc, char **argv) {
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
    if (argc == 1) puts(scenarios[i].name);
    if (argc == 1 || strcmp(argv[1], scenarios[i].name) != 0) continue;
    vendor = scenarios[i].vendor;
    find_tools(false);
    truth_fact("\"tool\": %s, \"device_type\": %ld", has_callbacks() ? "true" : "false", vendor.device_type);
    solve();
    truth_print();
    return 0;
  }
  if (argc > 1) (void)fprintf(stderr, "no scenario is called %s; run without arguments for a list\n", argv[1]);
  return argc > 1 ? 2 : 0;
}
