/* Stores the symbol that holds each site and frame. A program is often rebuilt before its trace is first read, and
 * without these names nothing would be left to compare with the next run. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"
#include "seal/sealer.h"

enum { SYMBOLS_AT_ONCE = 1024, MAX_NAME = 1024 };

struct wanted_symbol {
  int64_t module;
  uint64_t offset;
  int64_t site;
  Elf64_Sym found; /* its name is 0 until then */
};

struct module_file {
  int64_t id;
  int64_t mtime_ns;
  char *path;
};

void symbols_want(struct sealer *sealer, int64_t site, int64_t role, int64_t module, uint64_t offset) {
  if (!module || role == DP_ADDRESS_DATA) return;
  offset -= role == DP_ADDRESS_RETURN || role == DP_ADDRESS_INSIDE;
  LIST_ADD(sealer, sealer->wanted_symbols, (struct wanted_symbol){module, offset, site});
}

void symbols_add_module(struct sealer *sealer, int64_t id, int64_t mtime_ns, const char *path) {
  LIST_ADD(sealer, sealer->module_files, (struct module_file){id, mtime_ns, strdup(path)});
}

static int compare_places(const void *left, const void *right) {
  const struct wanted_symbol *a = left, *b = right;
  return a->module != b->module ? (a->module > b->module) - (a->module < b->module)
                                : (a->offset > b->offset) - (a->offset < b->offset);
}

static struct wanted_symbol *first_from(const struct list *wanted, int64_t module, uint64_t offset) {
  struct wanted_symbol *first = wanted->items, key = {module, offset};
  for (size_t count = wanted->count; count > 0;) {
    size_t half = count / 2;
    bool is_before = compare_places(first + half, &key) < 0;
    first += is_before ? half + 1 : 0;
    count = is_before ? count - half - 1 : half;
  }
  return first;
}

static bool find_symbol_table(int file, Elf64_Shdr *symbols, Elf64_Shdr *strings) {
  Elf64_Ehdr header;
  if (!read_all(file, &header, sizeof header, 0)) return false;
  for (size_t i = header.e_shnum; i-- > 0;) {
    if (!read_all(file, symbols, sizeof *symbols, header.e_shoff + i * sizeof *symbols)) return false;
    if (symbols->sh_type != SHT_SYMTAB) continue;
    return read_all(file, strings, sizeof *strings, header.e_shoff + symbols->sh_link * sizeof *strings);
  }
  return false;
}

static void store_names(struct sealer *sealer, int file, int64_t module) {
  const struct list *wanted = &sealer->wanted_symbols;
  struct wanted_symbol *first = first_from(wanted, module, 0), *end = first_from(wanted, module, UINT64_MAX);
  Elf64_Sym batch[SYMBOLS_AT_ONCE];
  Elf64_Shdr symbols, strings;
  if (first == end || !find_symbol_table(file, &symbols, &strings)) return;
  for (size_t done = 0; done < symbols.sh_size; done += sizeof batch) {
    size_t bytes = smaller(sizeof batch, symbols.sh_size - done);
    if (!read_all(file, batch, bytes, symbols.sh_offset + done)) return;
    for (const Elf64_Sym *symbol = batch; symbol < batch + bytes / sizeof *batch; symbol++) {
      if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
      struct wanted_symbol *each = first_from(wanted, module, symbol->st_value);
      for (; each < end && each->offset - symbol->st_value < symbol->st_size; each++) each->found = *symbol;
    }
  }
  for (uint32_t stored = 0; first < end; first++) {
    char name[MAX_NAME] = "";
    uint32_t start = first->found.st_name;
    if (!start || (!first->site && start == stored)) continue;
    if (pread(file, name, sizeof name - 1, (off_t)(strings.sh_offset + start)) <= 0) continue;
    if (first->site) {
      SQL(sealer, SYMBOL_SQL, sql_integer(sealer->id), sql_integer(first->site), sql_text(name));
    } else {
      SQL(sealer, "INSERT OR REPLACE INTO functions VALUES (?, ?, ?, ?, ?)", sql_integer(sealer->id),
          sql_integer(module), sql_count(first->found.st_value), sql_count(first->found.st_size), sql_text(name));
      stored = start;
    }
  }
}

static int open_if_unchanged(const char *path, int64_t mtime_ns) {
  struct stat status;
  bool unchanged = path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && modification_ns(&status) == mtime_ns;
  return unchanged ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void symbols_store(struct sealer *sealer) {
  struct list *wanted = &sealer->wanted_symbols;
  bool is_asked = wanted->count && !(sealer->flags & DP_SEAL_WITHOUT_TIMELINE);
  if (is_asked) qsort(wanted->items, wanted->count, sizeof(struct wanted_symbol), compare_places);
  /* While the process waits for us, this is its program even if that has been replaced. */
  char program[32];
  snprintf(program, sizeof program, "/proc/%d/exe", sealer->process.pid);
  for (size_t i = 0; i < sealer->module_files.count; i++) {
    struct module_file *module = (struct module_file *)sealer->module_files.items + i;
    int file = is_asked ? open_if_unchanged(module->path, module->mtime_ns) : -1;
    if (file < 0 && is_asked) file = open_if_unchanged(program, module->mtime_ns);
    if (file >= 0) {
      store_names(sealer, file, module->id);
      close(file);
    }
    free(module->path);
  }
  SQL(sealer,
      "INSERT OR IGNORE INTO facts SELECT ?1, 'symbol.' || site, value FROM callers JOIN facts"
      " ON facts.process = ?1 AND key = 'symbol.' || original WHERE callers.process = ?1 AND site != original",
      sql_integer(sealer->id));
  free(wanted->items);
  free(sealer->module_files.items);
}
