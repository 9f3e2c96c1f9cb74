/* Rare records that no budget applies to: sites, modules, threads, facts and warnings. */
#pragma once
#include "base/base.h"

/* NULL texts are stored as empty ones. Notes written before the spool exists wait for it. */
void note_write(enum dp_note_type type, const int64_t numbers[], size_t number_count, const char *const texts[],
                size_t text_count);
void note_fact(const char *key, const char *format, ...) PRINTF_LIKE(2);
/* Called when a spool has been created. It gets the facts and warnings so far, a forked parent's included. */
void notes_start(void);
/* Tries again to store those that found no room. */
void notes_store_delayed(void);
void notes_forget_in_child(void);
