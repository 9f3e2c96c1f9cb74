/* What device_initialize has said about a device. */
#pragma once
#include "base/base.h"

/* LLVM's runtime only queues a GPU's kernels and copies, and waits for them, unreported, as their construct ends. */
bool device_queues_work(int64_t number);
/* For a kernel or a copy. A device that has run none is never asked for records. */
void device_expect_record(int64_t number);
