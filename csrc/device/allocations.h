/* The device memory that is in use, by address. */
#pragma once
#include "device/operations.h"

struct allocation {
  int64_t device;
  uintptr_t start;
  uint64_t bytes;
  uint32_t parent;
  enum dp_model model;
  char name[VARIABLE_NAME_SIZE];
};

void device_allocated(const struct operation *operation);
/* The allocation that holds the address; all zero if there is none. */
struct allocation device_allocation_at(int64_t device, const void *address);
void device_released(int64_t device, const void *address);
