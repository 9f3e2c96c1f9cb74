/* The OpenACC adapter, as the rest of the library sees it. */
#pragma once
#include "acc_prof/abi.h"
#include "process/image.h"

/* For acc_register_library: registers once with each runtime. */
void acc_attach(oacc_register *register_callback);
/* Released libgomp calls no tool that is only preloaded. */
void acc_attach_to_libgomp(const struct image *libgomp);

oacc_callback acc_on_event;
