#include "process/modules.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/kernel.h"
#include "borrow/memory.h"
#include "process/code.h"
#include "spool/notes.h"

struct module *modules;
void (*on_cited_module_unloaded)(uint32_t id);
struct address_range runtime_ranges[MAX_RUNTIME_RANGES];
size_t runtime_range_count;

static unsigned long long loads_seen, unloads_seen;
static uint32_t last_id;

static bool has_ompt(const struct image *image) {
  return image_lookup(image, "ompt_start_tool") || image_import(image, "ompt_start_tool").slot;
}

static unsigned traits_of(const struct image *image) {
  if (image_lookup(image, "dualprof_owner")) return MODULE_DUALPROF;
  unsigned traits = 0;
  if (image_lookup(image, "__kmpc_fork_call")) {
    traits |= MODULE_OMPT;
  } else if (image_lookup(image, "GOMP_parallel_start") && image_lookup(image, "omp_get_thread_num")) {
    traits |= has_ompt(image) ? MODULE_LIBGOMP | MODULE_OMPT : MODULE_LIBGOMP;
  }
  if (image_lookup(image, "__tgt_register_lib")) traits |= MODULE_OFFLOAD;
  if (image_lookup(image, "acc_prof_register") || image_lookup(image, "__tgt_acc_rtl_init")) traits |= MODULE_OPENACC;
  if (image_lookup(image, "GOMP_OFFLOAD_get_name")) traits |= MODULE_GCC_PLUGIN;
  /* A tool may define both names of the calls that it wraps, but wraps no plain query. */
  if (image_lookup(image, "PMPI_Type_size") && image_lookup(image, "PMPI_Group_translate_ranks")) traits |= MODULE_MPI;
  if (image_lookup(image, "pmpi_comm_rank_") || image_lookup(image, "mpi_comm_rank_f08_")) traits |= MODULE_MPI_BINDING;
  return traits;
}

/* Where the loader was run as a command, as some containers and launchers do, the kernel knows only the loader. */
static const char *program_file(void) { return getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name; }

/* Resolved now, because the program may change its folder. */
static char *absolute_path(const char *name) {
  static char path[PATH_MAX];
  return memory_copy_text(name[0] != '/' && realpath(name[0] ? name : program_file(), path) ? path : name);
}

static void set_runtime_range(const struct module *module, bool loaded) {
  if (!module->traits || module->is_program) return;
  size_t i = 0;
  while (i < runtime_range_count && runtime_ranges[i].start != module->image.start) i++;
  if (i == MAX_RUNTIME_RANGES) return;
  if (i == runtime_range_count) runtime_ranges[i].start = module->image.start;
  PUBLISH(runtime_ranges[i].size, loaded ? module->image.end - module->image.start : 0);
  PUBLISH(runtime_range_count, larger(runtime_range_count, i + 1));
}

static enum dp_frame_owner owner_of(const struct module *module) {
  const struct image *image = &module->image;
  if (module->is_program) return DP_OF_PROGRAM;
  if (module->traits & MODULE_DUALPROF) return DP_OF_PROFILER;
  if (module->traits & (MODULE_RUNTIME | MODULE_GCC_PLUGIN)) return DP_OF_RUNTIME;
  static const char *const system_names[] = {"libc.so",  "libpthread.so", "libdl.so",
                                             "librt.so", "ld-linux",      "linux-vdso"};
  for (size_t i = 0; i < COUNT_OF(system_names); i++) {
    if (strncmp(image_soname(image), system_names[i], strlen(system_names[i])) == 0) return DP_OF_SYSTEM;
  }
  return DP_OF_PROGRAM;
}

static void publish_code(const struct module *module) {
  const struct image *image = &module->image;
  struct code code = {image->start, image->end, image->base, 0, module->id, owner_of(module)};
  for (size_t i = 0; i < image->segment_count; i++) {
    if (image->segments[i].p_type == PT_GNU_EH_FRAME) code.unwind_index = image->base + image->segments[i].p_vaddr;
  }
  code_add(&code);
}

/* The link to the module, from `link` on. It holds NULL if memory ran out. */
static struct module **find_or_add(struct module **link, const struct dl_phdr_info *info, bool is_program) {
  struct image image = image_read(info);
  char build_id[BUILD_ID_TEXT_SIZE];
  image_build_id(&image, build_id);
  uint64_t identity = hash_pair(hash_text(info->dlpi_name) + image.end, hash_text(build_id) + image.start);
  while (*link && (*link)->identity != identity) link = &(*link)->next;
  if (*link) return link;
  struct module *fresh = memory_take(sizeof *fresh);
  char *path = fresh ? absolute_path(info->dlpi_name) : NULL;
  if (!path) {
    memory_give_back(fresh);
    return link;
  }
  *fresh = (struct module){image, NULL, path, identity, ++last_id, traits_of(&image), .is_program = is_program};
  memcpy(fresh->build_id, build_id, sizeof build_id);
  publish_code(fresh);
  *link = fresh;
  return link;
}

struct survey {
  struct module **resume; /* the lists are in the same order, so the search goes on from the last match */
  bool first;
  bool changed;
  bool any_unloaded;
};

static int visit_module(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  struct survey *survey = context;
  bool is_program = survey->first && !info->dlpi_name[0]; /* dlmopen's namespaces begin with a library */
  if (survey->first) {
    if (info->dlpi_adds == loads_seen && info->dlpi_subs == unloads_seen) return 1;
    *survey = (struct survey){&modules, false, true, info->dlpi_subs != unloads_seen};
    loads_seen = info->dlpi_adds;
    unloads_seen = info->dlpi_subs;
    for (struct module *module = modules; module; module = module->next) module->present = false;
  }
  struct module **link = survey->resume;
  bool is_known = !survey->any_unloaded && *link && (*link)->image.segments == info->dlpi_phdr;
  if (!is_known) link = find_or_add(link, info, is_program);
  if (!*link) return 0;
  (*link)->present = true;
  if (survey->any_unloaded) (*link)->prepared = false;
  survey->resume = &(*link)->next;
  return 0;
}

void modules_refresh(void) {
  struct survey survey = {.first = true};
  dl_iterate_phdr(visit_module, &survey);
  if (!survey.changed) return;
  for (struct module **link = &modules; *link;) {
    struct module *module = *link;
    if (module->present) {
      link = &module->next;
      continue;
    }
    *link = module->next;
    set_runtime_range(module, false);
    code_remove(module->id);
    if (module->cited && on_cited_module_unloaded) on_cited_module_unloaded(module->id);
    memory_give_back(module->path);
    memory_give_back(module);
  }
  for (const struct module *module = modules; module; module = module->next) set_runtime_range(module, true);
}

struct module *module_at(const void *address) {
  for (struct module *module = modules; module; module = module->next) {
    if (image_holds(&module->image, address)) return module;
  }
  return NULL;
}

const char *module_file(const struct module *module) {
  return module->is_program && getauxval(AT_BASE) ? program_file() : module->path;
}

static void cite(struct module *module) {
  if (!module || module->cited) return;
  module->cited = true;
  struct stat status = {0};
  kernel_stat(module_file(module), &status);
  int64_t numbers[] = {module->id, status.st_size, modification_ns(&status)};
  note_write(DP_NOTE_MODULE, numbers, COUNT_OF(numbers), (const char *[]){module->path, module->build_id}, 2);
}

const struct module *module_to_cite(const void *address) {
  modules_refresh();
  struct module *module = module_at(address);
  cite(module);
  return module;
}

void module_cite_by_id(uint32_t id) {
  struct module *module = id ? modules : NULL;
  while (module && module->id != id) module = module->next;
  cite(module);
}

void modules_forget_in_child(void) {
  for (struct module *module = modules; module; module = module->next) module->cited = false;
}
