// A scripted OpenACC runtime, in a library of its own.
#pragma once

#include <acc_prof.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int version;
  long device_type;
  bool wide_device_type;  // acc_device_t has 64 bits
  bool null_lookup;
  bool sync_is_minus_one;
  // Where each struct ends, for a runtime that fills less than all of it. 0 means all.
  size_t prof_bytes;
  size_t data_bytes;
  size_t launch_bytes;
  size_t other_bytes;
  size_t api_bytes;
} Vendor;

// A directive: the source fields and the queue that its events share.
typedef struct {
  acc_construct_t construct;
  const char *file;
  const char *function;
  int line;
  long async;
} Directive;

// What one event, or a pair of them, is about. A variable makes it a data event, and a kernel a launch event.
typedef struct {
  const char *variable;
  size_t bytes;
  const void *host;
  const void *device;
  const char *kernel;
  bool implicit;
  void *tool_info;  // carried from a start event to its end
} Subject;

// registry.c
extern Vendor vendor;
void find_tools(bool skip_known);
bool has_callbacks(void);
int dispatch(acc_event_t event, void *prof, void *details, void *api);

// events.c
void emit(acc_event_t event, const Directive *directive, Subject *subject);
