/* NVTX's push and pop calls become ranges: through its injection interface, and through imports of the older library.
 * So do those of AMD's ROCTx, which are always imported. */
#pragma once
#include "interpose/prepare.h"

extern const struct hook_table nvtx_hooks;

/* NVTX's way of attaching a tool. */
int nvtx_attach(const void *(*get_export_table)(uint32_t id));
/* Tells NVTX, which the program may call later, where this library is. */
void nvtx_announce(void);
