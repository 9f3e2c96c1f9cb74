/* Reads a loaded ELF module's dynamic section. Unlike dlopen and dlsym it runs no constructor and takes no lock. */
#pragma once
#include <link.h>

#include "base/base.h"

struct image {
  uintptr_t base;
  uintptr_t start;
  uintptr_t end;
  const ElfW(Phdr) * segments;
  size_t segment_count;
  const ElfW(Dyn) * dynamic;
  const ElfW(Sym) * symbols;
  const char *strings;
  const uint32_t *gnu_hash;
  const uint32_t *sysv_hash;
};

enum { BUILD_ID_TEXT_SIZE = 2 * 32 + 1 };

struct image image_read(const struct dl_phdr_info *info);
static inline bool image_holds(const struct image *image, const void *address) {
  return (uintptr_t)address - image->start < image->end - image->start;
}
uintptr_t image_number(const struct image *image, ElfW(Sxword) tag);
const void *image_pointer(const struct image *image, ElfW(Sxword) tag);
/* The address of a symbol that the module defines, in its default version; or NULL. */
void *image_lookup(const struct image *image, const char *name);
/* The same for a symbol of that version, or of none, as the loader accepts. A NULL version means the default. */
void *image_lookup_version(const struct image *image, const char *name, const char *version);
const char *image_soname(const struct image *image); /* empty without one */
void image_build_id(const struct image *image, char text[BUILD_ID_TEXT_SIZE]);

/* A slot through which a module calls a function of another module. */
struct import {
  const char *name;
  void **slot;
  size_t symbol;
};

typedef void import_visitor(void *context, const struct import *import);
void image_visit_imports(const struct image *image, import_visitor *visit, void *context);
struct import image_import(const struct image *image, const char *name); /* without a slot if there is none */
const char *image_import_version(const struct image *image, const struct import *import); /* NULL without one */
bool image_write_slot(const struct image *image, void **slot, void *value);
