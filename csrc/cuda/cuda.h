/* An NVIDIA GPU's own times, from CUPTI, and the work that no directive launched. Only with DUALPROF_CUPTI. */
#pragma once

/* When modules were loaded: asks the driver to call us as it starts, and notes a library that may launch kernels. */
void cuda_announce(void);
/* When the driver or a device has started. It acts once, and only if the driver is loaded. Never inside WRITING. */
void cuda_start(void);
void cuda_flush(void);
