/* Finds and loads libcupti, and tells NVIDIA's modules from the program's. */
#pragma once
#include "cuda/abi.h"
#include "process/modules.h"

extern struct cupti_functions cupti;
extern struct driver_functions driver;

/* False if the program has not loaded it. */
bool library_find_driver(void);
/* False, with a note, if there is none that we can read. */
bool library_load_cupti(void);
/* Notes why a run that asked for device times has none. */
void library_refuse(const char *format, ...) PRINTF_LIKE(1);
const char *library_error_text(int error);

/* CUDA's runtime, or a library that launches kernels for its caller. */
bool is_cuda_library(const struct module *module);
/* The driver, CUPTI, or a layer that NVIDIA's compilers put between their runtimes and the driver. */
bool is_way_to_driver(const struct module *module);
