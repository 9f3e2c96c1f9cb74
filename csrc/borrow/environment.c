#include "borrow/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "borrow/guard.h"
#include "borrow/memory.h"

/* setenv may free the array that another thread's getenv is reading, so this swaps in a copy. */
void environment_add(const char *name, const char *value) {
  LOCKED;
  if (!environ || getenv(name)) return;
  size_t count = 0;
  while (environ[count]) count++;
  char **grown = (char **)memory_take((count + 2) * sizeof *grown + strlen(name) + strlen(value) + 2);
  if (!grown) return;
  memcpy((void *)grown, (void *)environ, count * sizeof *grown);
  grown[count] = (char *)(grown + count + 2);
  stpcpy(stpcpy(stpcpy(grown[count], name), "="), value);
  PUBLISH(environ, grown);
}
