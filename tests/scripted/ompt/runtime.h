// A scripted OpenMP runtime. It is a library of its own, so that code pointers lead to the scenario's lines.
// Functions that take a `line` report their caller as the code pointer, and put the line into the truth.
#pragma once

#include <omp-tools.h>
#include <stdbool.h>

// How a runtime departs from the plain case. All zero is a sound runtime with EMI callbacks and device tracing.
typedef struct {
  const char *withheld;  // entry points for which lookups answer NULL, between spaces; "*" means all
  bool no_device_lookup;
  bool refuses_emi;
  bool translates_time;
  bool coarse_clock;
  bool whole_buffers;  // one completion a buffer, where AMD's runtime sends ranges and then releases the buffer
  bool empty_buffers;
  bool late_records;
  bool unordered_records;
  bool reversed_records;
  bool bad_thread_ids;
  bool unknown_ids;
  bool stuck;  // a flush never returns
} Quirks;

enum { DEVICE = 0, HOST = 1 };

// host.c
extern Quirks quirks;
extern ompt_callback_t callbacks[ompt_callback_error + 1];
extern ompt_data_t initial_task;
#define NOTIFY_AS(event, type, ...)                                                                             \
  (callbacks[ompt_callback_##event] ? ((ompt_callback_##type##_t)callbacks[ompt_callback_##event])(__VA_ARGS__) \
                                    : (void)0)
#define NOTIFY(event, ...) NOTIFY_AS(event, event, __VA_ARGS__)

typedef struct {
  const char *name;
  ompt_interface_fn_t function;
} EntryPoint;
#define ENTRY_POINT(name)                                          \
  {                                                                \
    "ompt_" #name, (ompt_interface_fn_t)(ompt_##name##_t) { name } \
  }
ompt_interface_fn_t find_entry_point(const EntryPoint *table, size_t count, const char *name);

void runtime_start(void);
void runtime_finalize(void);
void parallel_region(int line, void (*body)(void));
void work(int line, int type);
void sync_region(int line, int kind);
void mutex(int line, int kind);
void task(int line, int final_status);

// device.c
void device_start(void);
void device_unload(void);
void device_finalize(void);
void device_report(void);
ompt_device_time_t device_time_at(int64_t host_ns);

// buffers.c
void buffers_start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete);
bool buffers_add(ompt_record_ompt_t record);
void buffers_flush(void);
bool buffers_advance(ompt_buffer_cursor_t current, ompt_buffer_cursor_t *next);
void buffers_report(void);

// Adds a record, if the tool traces its type in the plain or the EMI form.
bool trace(ompt_record_ompt_t record, ompt_callbacks_t emi_type);

// target.c
void target_begin(int line, ompt_target_t kind);
void target_end(void);
void target_map(void *host, void *device, size_t bytes, unsigned flags);
void data_operation(int type, void *host, void *device, size_t bytes);
void data_operation_to_host(int type, void *host, void *device, size_t bytes);
void kernel(int64_t microseconds);
