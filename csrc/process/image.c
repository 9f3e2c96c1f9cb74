#include "process/image.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#elif defined(__aarch64__)
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#else
#error "dualprof supports x86-64 and AArch64"
#endif

uintptr_t image_number(const struct image *image, ElfW(Sxword) tag) {
  for (const ElfW(Dyn) *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/* The loader relocates these in place, except where the section is read-only. */
const void *image_pointer(const struct image *image, ElfW(Sxword) tag) {
  uintptr_t value = image_number(image, tag);
  if (value == 0) return NULL;
  return (const void *)(image_holds(image, (const void *)value) ? value : image->base + value);
}

struct image image_read(const struct dl_phdr_info *info) {
  struct image image = {
      .base = info->dlpi_addr, .start = UINTPTR_MAX, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
  for (size_t i = 0; i < image.segment_count; i++) {
    const ElfW(Phdr) *segment = &image.segments[i];
    uintptr_t start = image.base + segment->p_vaddr;
    if (segment->p_type == PT_DYNAMIC) image.dynamic = (const ElfW(Dyn) *)start;
    if (segment->p_type != PT_LOAD) continue;
    image.start = smaller(image.start, start);
    image.end = larger(image.end, start + segment->p_memsz);
  }
  image.symbols = image_pointer(&image, DT_SYMTAB);
  image.strings = image_pointer(&image, DT_STRTAB);
  image.gnu_hash = image_pointer(&image, DT_GNU_HASH);
  image.sysv_hash = image_pointer(&image, DT_HASH);
  return image;
}

enum { OLD_VERSION = 0x8000 };
#define FOLLOW(entry, offset) ((offset) ? (const void *)((const char *)(entry) + (offset)) : NULL)

static const char *defined_version(const struct image *image, unsigned number) {
  for (const ElfW(Verdef) *entry = image_pointer(image, DT_VERDEF); entry; entry = FOLLOW(entry, entry->vd_next)) {
    const ElfW(Verdaux) *name = FOLLOW(entry, entry->vd_aux);
    if (name && entry->vd_ndx == number && !(entry->vd_flags & VER_FLG_BASE)) return image->strings + name->vda_name;
  }
  return NULL;
}

const char *image_import_version(const struct image *image, const struct import *import) {
  const ElfW(Versym) *versions = image_pointer(image, DT_VERSYM);
  const ElfW(Verneed) *file = versions ? image_pointer(image, DT_VERNEED) : NULL;
  for (; file; file = FOLLOW(file, file->vn_next)) {
    for (const ElfW(Vernaux) *entry = FOLLOW(file, file->vn_aux); entry; entry = FOLLOW(entry, entry->vna_next)) {
      if (entry->vna_other == (versions[import->symbol] & ~OLD_VERSION)) return image->strings + entry->vna_name;
    }
  }
  return NULL;
}

static bool has_version(const struct image *image, uint32_t index, const char *version) {
  const ElfW(Versym) *versions = image_pointer(image, DT_VERSYM);
  if (!versions) return true;
  const char *defined = version ? defined_version(image, versions[index] & ~OLD_VERSION) : NULL;
  return defined ? strcmp(defined, version) == 0 : !(versions[index] & OLD_VERSION);
}

static void *address_if_named(const struct image *image, uint32_t index, const char *name, const char *version) {
  const ElfW(Sym) *symbol = &image->symbols[index];
  if (symbol->st_shndx == SHN_UNDEF || strcmp(image->strings + symbol->st_name, name) != 0) return NULL;
  if (!has_version(image, index, version) || ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC) return NULL;
  return (void *)(image->base + symbol->st_value);
}

static void *lookup_gnu(const struct image *image, const char *name, const char *version) {
  uint32_t bucket_count = image->gnu_hash[0], first_symbol = image->gnu_hash[1], filter_words = image->gnu_hash[2];
  const uint32_t *buckets = image->gnu_hash + 4 + filter_words * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
  const uint32_t *chains = buckets + bucket_count;
  uint32_t hash = 5381;
  for (const char *letter = name; *letter; letter++) hash = hash * 33 + (unsigned char)*letter;
  for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index != 0 && index >= first_symbol; index++) {
    uint32_t chained = chains[index - first_symbol];
    void *address = (chained | 1) == (hash | 1) ? address_if_named(image, index, name, version) : NULL;
    if (address || chained & 1) return address;
  }
  return NULL;
}

/* Old-style tables are rare and small: they only serve to count the symbols. */
static void *lookup_sysv(const struct image *image, const char *name, const char *version) {
  for (uint32_t index = 1; index < image->sysv_hash[1]; index++) {
    void *address = address_if_named(image, index, name, version);
    if (address) return address;
  }
  return NULL;
}

void *image_lookup_version(const struct image *image, const char *name, const char *version) {
  if (!image->symbols || !image->strings) return NULL;
  if (image->gnu_hash) return lookup_gnu(image, name, version);
  return image->sysv_hash ? lookup_sysv(image, name, version) : NULL;
}

void *image_lookup(const struct image *image, const char *name) { return image_lookup_version(image, name, NULL); }

const char *image_soname(const struct image *image) {
  uintptr_t offset = image_number(image, DT_SONAME);
  return offset && image->strings ? image->strings + offset : "";
}

void image_build_id(const struct image *image, char text[BUILD_ID_TEXT_SIZE]) {
  text[0] = '\0';
  for (size_t i = 0; i < image->segment_count; i++) {
    const ElfW(Phdr) *segment = &image->segments[i];
    if (segment->p_type != PT_NOTE) continue;
    const char *start = (const char *)(image->base + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
      const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(start + at);
      size_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
      at = round_up(content + note->n_descsz, alignment);
      if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID || memcmp(note + 1, "GNU", 4) != 0) continue;
      for (size_t byte = 0; byte < smaller(note->n_descsz, BUILD_ID_TEXT_SIZE / 2); byte++) {
        snprintf(text + 2 * byte, 3, "%02x", (unsigned char)start[content + byte]);
      }
      return;
    }
  }
}

static void visit_relocations(const struct image *image, const ElfW(Rela) * relocations, size_t first, size_t bytes,
                              import_visitor *visit, void *context) {
  for (size_t i = first; relocations && i < bytes / sizeof *relocations; i++) {
    uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
    if (type != CALL_SLOT && type != ADDRESS_SLOT) continue;
    const ElfW(Sym) *symbol = &image->symbols[ELF64_R_SYM(relocations[i].r_info)];
    if (symbol->st_shndx != SHN_UNDEF) continue;
    void **slot = (void **)(image->base + relocations[i].r_offset);
    visit(context, &(struct import){image->strings + symbol->st_name, slot, (size_t)(symbol - image->symbols)});
  }
}

void image_visit_imports(const struct image *image, import_visitor *visit, void *context) {
  if (!image->symbols || !image->strings) return;
  visit_relocations(image, image_pointer(image, DT_JMPREL), 0, image_number(image, DT_PLTRELSZ), visit, context);
  visit_relocations(image, image_pointer(image, DT_RELA), image_number(image, DT_RELACOUNT),
                    image_number(image, DT_RELASZ), visit, context);
}

static void keep_if_named(void *context, const struct import *import) {
  struct import *wanted = context;
  if (!wanted->slot && strcmp(import->name, wanted->name) == 0) *wanted = *import;
}

struct import image_import(const struct image *image, const char *name) {
  struct import wanted = {name};
  image_visit_imports(image, keep_if_named, &wanted);
  return wanted;
}

/* The loader protects only the whole pages of the RELRO segment. */
static bool is_read_only(const struct image *image, uintptr_t page, uintptr_t page_size) {
  for (size_t i = 0; i < image->segment_count; i++) {
    const ElfW(Phdr) *segment = &image->segments[i];
    uintptr_t start = image->base + segment->p_vaddr;
    if (segment->p_type == PT_GNU_RELRO && page >= (start & -page_size) &&
        page < ((start + segment->p_memsz) & -page_size)) {
      return true;
    }
  }
  return false;
}

bool image_write_slot(const struct image *image, void **slot, void *value) {
  uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)slot & -page_size;
  bool read_only = is_read_only(image, page, page_size);
  if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
  PUBLISH(*slot, value);
  if (read_only) mprotect((void *)page, page_size, PROT_READ);
  return true;
}
