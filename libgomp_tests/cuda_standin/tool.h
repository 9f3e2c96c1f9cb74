// What the stand-in driver tells the stand-in CUPTI. NVIDIA's two share private tables in the same way.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// One line of the log, and one record of a tool.
typedef struct {
  const char *kind;
  const char *name;
  void *address;
  size_t bytes;
  bool is_pinned;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
} Activity;

typedef struct {
  const char *function;
  const char *kernel;
  uint32_t correlation;
} Call;

typedef struct {
  void (*on_call)(const Call *call, bool is_over, int result);
  void *(*on_submit)(const Activity *activity, uint32_t correlation, int stream);  // answers its record, or NULL
  void (*on_done)(void *record, uint64_t start_ns, uint64_t end_ns);
} Tool;

enum { KERNEL_REGISTERS = 32 };

int cuStandinAttach(const Tool *attached);
