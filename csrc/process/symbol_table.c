#include "process/symbol_table.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/kernel.h"
#include "borrow/files.h"
#include "borrow/reading.h"

struct mapped_file {
  const char *path;
  const char *bytes;
  size_t size;
};

static bool map_file(void *context) {
  struct mapped_file *file = context;
  int descriptor = file_open(file->path, O_RDONLY);
  if (descriptor < 0) return false;
  file->size = (size_t)syscall(SYS_lseek, descriptor, 0L, SEEK_END);
  file->bytes = kernel_map(file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  file_close(descriptor);
  return file->bytes != NULL;
}

static const void *part_of(const struct mapped_file *file, size_t offset, size_t size) {
  return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

/* The first page holds the headers and the build id. */
static bool is_loaded_from(const struct image *image, const struct mapped_file *file) {
  for (const ElfW(Phdr) *segment = image->segments; segment < image->segments + image->segment_count; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    size_t size = smaller(segment->p_filesz, SMALLEST_PAGE);
    return segment->p_offset == 0 && segment->p_flags & PF_R && size >= sizeof(ElfW(Ehdr)) && size <= file->size &&
           memcmp((const void *)(image->base + segment->p_vaddr), file->bytes, size) == 0;
  }
  return false;
}

static bool visit_file(const struct image *image, const struct mapped_file *file, symbol_visitor *visit,
                       void *context) {
  const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file->bytes;
  const ElfW(Shdr) *sections = part_of(file, header->e_shoff, header->e_shnum * sizeof *sections);
  for (size_t i = 0; sections && i < header->e_shnum; i++) {
    if (sections[i].sh_type != SHT_SYMTAB || sections[i].sh_link >= header->e_shnum) continue;
    size_t names_size = sections[sections[i].sh_link].sh_size;
    const char *names = part_of(file, sections[sections[i].sh_link].sh_offset, names_size);
    const ElfW(Sym) *symbol = part_of(file, sections[i].sh_offset, sections[i].sh_size);
    if (!symbol || !names || !names_size || names[names_size - 1]) return false;
    for (const ElfW(Sym) *end = symbol + sections[i].sh_size / sizeof *symbol; symbol < end; symbol++) {
      unsigned type = ELF64_ST_TYPE(symbol->st_info);
      if ((type != STT_FUNC && type != STT_OBJECT) || !symbol->st_shndx || symbol->st_name >= names_size) continue;
      visit(context, names + symbol->st_name, (void *)(image->base + symbol->st_value), symbol->st_size);
    }
    return true;
  }
  return false;
}

bool symbol_table_visit(const struct module *module, symbol_visitor *visit, void *context) {
  struct mapped_file file = {module_file(module)};
  if (!files_apart(map_file, &file)) return false;
  bool has_table = is_loaded_from(&module->image, &file) && visit_file(&module->image, &file, visit, context);
  kernel_unmap(file.bytes, file.size);
  return has_table;
}
