// Outlined functions are local symbols, which dlsym cannot see: read the loaded files' own symbol tables.
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "standin.h"

typedef struct {
  const char *device_name;
  Symbol found;
} Search;

// PTX allows no dot in a name, so GCC writes a dollar sign.
static bool same_name(const char *host, const char *device) {
  for (; *host; host++, device++) {
    if (*host != *device && (*host != '.' || *device != '$')) return false;
  }
  return !*device;
}

static void search_table(const char *file, const Elf64_Shdr *table, const char *names, uintptr_t base, Search *search) {
  const Elf64_Sym *symbols = (const Elf64_Sym *)(file + table->sh_offset);
  for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
    const Elf64_Sym *symbol = &symbols[i];
    if (symbol->st_shndx != SHN_UNDEF && symbol->st_size && same_name(names + symbol->st_name, search->device_name)) {
      search->found = (Symbol){(void *)(base + symbol->st_value), symbol->st_size};
      return;
    }
  }
}

static void search_file(const char *file, uintptr_t base, Search *search) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + header->e_shoff);
  for (unsigned i = 0; i < header->e_shnum; i++) {
    if (sections[i].sh_type != SHT_SYMTAB) continue;
    search_table(file, &sections[i], file + sections[sections[i].sh_link].sh_offset, base, search);
  }
}

static int search_module(struct dl_phdr_info *module, size_t size, void *argument) {
  Search *search = argument;
  int descriptor = open(module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return 0;
  struct stat status;
  size_t bytes = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
  char *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (file == MAP_FAILED) return 0;
  search_file(file, module->dlpi_addr, search);
  munmap(file, bytes);
  return search->found.address != NULL;
}

Symbol find_host_symbol(const char *device_name) {
  Search search = {.device_name = device_name};
  dl_iterate_phdr(search_module, &search);
  return search.found;
}

size_t symbol_bytes_in(const void *image, const char *name) {
  Search search = {.device_name = name};
  search_file(image, 0, &search);
  return search.found.bytes;
}
