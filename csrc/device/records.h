/* Times that a device measured itself. They arrive later, in buffers, on the device's own clock. */
#pragma once
#include "base/base.h"

struct device_clock {
  uint64_t (*read)(void *handle); /* NULL if the runtime offers none */
  void *handle;
  int64_t id;
  uint64_t origin; /* device times are stored from here, to fit a field */
  uint64_t first_sample_ns;
  uint64_t last_sample_ns;
  uint64_t latest_start;
  bool is_unordered; /* its records come in no order, which is no fault */
};

enum { MAX_REPORT_FIELDS = 12 };

/* What a device says of one operation. */
struct device_report {
  uint64_t start;
  uint64_t end;
  uint64_t bytes; /* where the host did not know them */
  bool continues; /* the operation has an earlier record, which counts it */
  size_t field_count;
  struct {
    enum dp_field field;
    uint64_t value;
  } fields[MAX_REPORT_FIELDS];
};

static inline void device_report_add(struct device_report *report, enum dp_field field, uint64_t value) {
  report->fields[report->field_count].field = field;
  report->fields[report->field_count++].value = value;
}

/* Notes the device's time beside the host's, from which the analysis takes offset and drift. Unless `last`, it does
 * so less and less often. */
void device_clock_sample(struct device_clock *clock, bool last);
void device_record(struct device_clock *clock, uint64_t operation, const struct device_report *report);

/* For a runtime that numbers operations itself. Some tens of thousands are remembered. */
void device_remember_id(uint64_t foreign_id, uint64_t operation);
uint64_t device_recall_id(uint64_t foreign_id); /* 0 if it is not known */
bool device_may_have_forgotten(uint64_t foreign_id);
