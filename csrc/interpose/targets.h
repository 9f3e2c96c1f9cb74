/* Works out what an import would have called, before the loader has bound it. */
#pragma once
#include "process/modules.h"

/* NULL if nothing defines it. Do not hold the library's lock. */
void *target_of(const struct module *importer, const struct import *import);
