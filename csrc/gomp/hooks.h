/* libgomp's adapter, as the rest of the library sees it. */
#pragma once
#include "interpose/prepare.h"

/* For the program's calls of GCC's entry points, and for libgomp's own calls of its device plugin. */
extern const struct hook_table gomp_hooks, gomp_plugin_hooks;
