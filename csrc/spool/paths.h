/* Where the trace and the spool go. */
#pragma once
#include "base/base.h"

/* Fills all paths of `spool` but its own. False if they are too long. */
bool spool_choose_paths(const struct dp_process *identity);
/* The spool has been moved there, perhaps with the trace's folder. */
void spool_follow(const char *path);
/* Fills the paths of `spool`, and makes the file with `create`, which sets errno if it fails. Warns if anything is
 * not as the settings ask. */
bool spool_place(const struct dp_process *identity, bool (*create)(const struct dp_process *identity));
