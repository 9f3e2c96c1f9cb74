// The device, its clock and the entry points for tracing it.
#include "../driver.h"
#include "../truth.h"
#include "runtime.h"

#define CLOCK_OFFSET_NS 5000000000L
#define CLOCK_DRIFT_PPM 100
#define COARSE_UNIT_NS 40
#define MODULE_ID 7
#define WTIME_ORIGIN 1000

static struct {
  int64_t start_ns;
  uint64_t traced_types;
  _Atomic bool tracing;
  _Atomic bool finalized;
  _Atomic int bad_calls;
} the_device;

ompt_device_time_t device_time_at(int64_t host_ns) {
  int64_t device_ns = host_ns + CLOCK_OFFSET_NS + ((host_ns - the_device.start_ns) * CLOCK_DRIFT_PPM / 1000000);
  return (ompt_device_time_t)(quirks.coarse_clock ? device_ns / COARSE_UNIT_NS : device_ns);
}

// A real runtime may crash on a wrong or finalized device. Here the call fails, and is counted.
static bool usable(const ompt_device_t *device) {
  if (device == &the_device && !the_device.finalized) return true;
  the_device.bad_calls++;
  return false;
}

static ompt_device_time_t get_device_time(ompt_device_t *device) {
  return usable(device) ? device_time_at(now_ns()) : ompt_time_none;
}

// ompt_translate_time answers on this clock, whose origin is the runtime's own choice.
double omp_get_wtime(void) { return (double)(now_ns() - the_device.start_ns) / 1e9 + WTIME_ORIGIN; }

static double translate_time(ompt_device_t *device, ompt_device_time_t time) {
  if (!usable(device)) return 0;
  double device_ns = (double)(int64_t)(time - device_time_at(the_device.start_ns));
  return (device_ns / (1 + CLOCK_DRIFT_PPM / 1e6) / 1e9) + WTIME_ORIGIN;
}

static ompt_set_result_t set_trace_ompt(ompt_device_t *device, unsigned enable, unsigned type) {
  if (!usable(device) || type > ompt_callback_error) return ompt_set_error;
  uint64_t types = type == 0 ? UINT64_MAX : UINT64_C(1) << type;
  the_device.traced_types = enable ? the_device.traced_types | types : the_device.traced_types & ~types;
  return ompt_set_always;
}

static int start_trace(ompt_device_t *device, ompt_callback_buffer_request_t request,
                       ompt_callback_buffer_complete_t complete) {
  if (!usable(device) || !request || !complete) return 0;
  buffers_start(request, complete);
  the_device.tracing = true;
  return 1;
}

static _Atomic int flushes;

static int flush_trace(ompt_device_t *device) {
  if (!usable(device)) return 0;
  flushes++;
  while (quirks.stuck) sleep_us(1000000);
  if (!quirks.late_records) buffers_flush();
  return 1;
}

static int stop_trace(ompt_device_t *device) {
  if (!flush_trace(device)) return 0;
  the_device.tracing = false;
  return 1;
}

// As in AMD's runtime, a cursor is the record's address, and neither the device nor the size is looked at.
static int advance_buffer_cursor(ompt_device_t *device, ompt_buffer_t *buffer, size_t size,
                                 ompt_buffer_cursor_t current, ompt_buffer_cursor_t *next) {
  return buffers_advance(current, next);
}

static ompt_record_t get_record_type(ompt_buffer_t *buffer, ompt_buffer_cursor_t current) {
  return current ? ompt_record_ompt : ompt_record_invalid;
}

static ompt_record_ompt_t *get_record_ompt(ompt_buffer_t *buffer, ompt_buffer_cursor_t current) {
  return (ompt_record_ompt_t *)current;
}

static ompt_interface_fn_t lookup(const char *name) {
  const EntryPoint table[] = {
      ENTRY_POINT(set_trace_ompt),  ENTRY_POINT(start_trace),           ENTRY_POINT(flush_trace),
      ENTRY_POINT(stop_trace),      ENTRY_POINT(advance_buffer_cursor), ENTRY_POINT(get_record_type),
      ENTRY_POINT(get_record_ompt), ENTRY_POINT(get_device_time),       ENTRY_POINT(translate_time),
  };
  ompt_interface_fn_t found = find_entry_point(table, sizeof table / sizeof *table, name);
  return found == (ompt_interface_fn_t)translate_time && !quirks.translates_time ? NULL : found;
}

bool trace(ompt_record_ompt_t record, ompt_callbacks_t emi_type) {
  if (the_device.traced_types >> emi_type & 1) record.type = emi_type;
  return the_device.tracing && (the_device.traced_types >> record.type & 1) && buffers_add(record);
}

void device_start(void) {
  static char image[64];
  the_device.start_ns = now_ns();
  NOTIFY(device_initialize, DEVICE, has_driver() ? "sm_90" : "gfx90a", &the_device,
         quirks.no_device_lookup ? NULL : lookup, NULL);
  NOTIFY(device_load, DEVICE, NULL, -1, NULL, sizeof image, image, NULL, MODULE_ID);
  truth_fact("\"tracing\": %s, \"clock_offset_ns\": %ld, \"clock_drift_ppm\": %d, \"module_id\": %d",
             the_device.tracing ? "true" : "false", CLOCK_OFFSET_NS, CLOCK_DRIFT_PPM, MODULE_ID);
}

void device_unload(void) { NOTIFY(device_unload, DEVICE, MODULE_ID); }

// Nothing is flushed here for a tool that does not ask.
void device_finalize(void) {
  NOTIFY(device_finalize, DEVICE);
  the_device.finalized = true;
  the_device.tracing = false;
  if (quirks.late_records) buffers_flush();
}

void device_report(void) {
  truth_fact("\"flushes\": %d", flushes);
  buffers_report();
  truth_fact("\"bad_device_calls\": %d", the_device.bad_calls);
}
