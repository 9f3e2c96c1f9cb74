// What the two halves of the stand-in CUPTI share. It is built against NVIDIA's own headers.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_version.h>

#include "../tool.h"

bool has_fault(const char *name);
// Crashes, as the real one may, if it is called after its exit handler or from a stream's callback.
void check_usable(void);
uint64_t device_time_at(uint64_t host_ns);
void *on_submit(const Activity *activity, uint32_t correlation, int stream);
void on_done(void *record, uint64_t start_ns, uint64_t end_ns);
