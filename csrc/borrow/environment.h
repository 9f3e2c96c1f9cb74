/* The environment: we change and remove nothing, and add only what brings children and late runtimes to us. */
#pragma once

/* Does nothing if the variable is set. */
void environment_add(const char *name, const char *value);
