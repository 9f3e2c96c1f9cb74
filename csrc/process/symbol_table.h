/* The symbols that a module does not export. They are only in its file. */
#pragma once
#include "process/modules.h"

typedef void symbol_visitor(void *context, const char *name, void *address, size_t size);
/* Visits its functions and variables. False if it is stripped, or if the file is no longer the one that was loaded. */
bool symbol_table_visit(const struct module *module, symbol_visitor *visit, void *context);
