#include "gomp/plugin_maps.h"

#include <string.h>

#include "borrow/guard.h"
#include "device/hashes.h"
#include "spool/settings.h"

enum { LARGEST_SCALAR = 8, ARGUMENT_ALIGNMENT = 32, MAX_DEFERRED = 256, LARGEST_MERGED = 32 << 10, MAX_MERGED = 64 };

/* The low byte of libgomp's map kinds. */
enum {
  MAP_TO = 1,
  MAP_FROM = 2,
  MAP_SPECIAL = 0x0c, /* pointers, descriptors, `present` and the like, none of which moves a variable */
  MAP_FIRSTPRIVATE = 0x0c,
  MAP_ATTACH = 0x50,
};

struct maps {
  size_t count;
  char *const *addresses;
  const size_t *sizes;
  const unsigned short *kinds;
};

/* Of the compute construct that this thread began last. */
static THREAD_LOCAL struct {
  uint64_t construct_start;
  size_t least_allocated; /* its smallest variable */
  size_t least_uploaded;
  size_t block_bytes; /* the block of pointers that the kernel gets, at the start of the first allocation */
  uintptr_t block_start;
} arguments;

/* Of the construct that allocated last. A merged upload follows an allocation, within the same call. */
static THREAD_LOCAL uint64_t mapping_construct_start;

static struct deferred_map {
  const char *address;
  size_t bytes;
  unsigned directions;
  uint32_t site;
} deferred[MAX_DEFERRED];
static size_t deferred_count;

static struct maps maps_from(size_t first_register) {
  const uintptr_t *given = &last_call.registers[first_register];
  return (struct maps){given[0], (char *const *)given[1], (const size_t *)given[2], (const unsigned short *)given[3]};
}

static bool is_variable(unsigned kind) { return !(kind & MAP_SPECIAL) && (kind & MAP_ATTACH) != MAP_ATTACH; }

/* OpenACC passes a scalar by value as if it were a `copyin`. */
static void measure_variables(struct maps maps, bool openacc) {
  arguments.least_allocated = arguments.least_uploaded = SIZE_MAX;
  for (size_t i = 0; i < maps.count; i++) {
    unsigned kind = maps.kinds[i] & UINT8_MAX;
    bool by_value = kind == (openacc ? MAP_TO : MAP_FIRSTPRIVATE);
    if (by_value ? maps.sizes[i] <= LARGEST_SCALAR : !maps.sizes[i] || !is_variable(kind)) continue;
    arguments.least_allocated = smaller(arguments.least_allocated, maps.sizes[i]);
    if (by_value || kind & MAP_TO) arguments.least_uploaded = smaller(arguments.least_uploaded, maps.sizes[i]);
  }
}

/* The oldest entry points take their arguments in another order. */
static bool last_call_is_compute(void) {
  const char *name = last_call.origin.entry ? last_call.origin.entry->name : "";
  return strcmp(name, "GOMP_target_ext") == 0 || strcmp(name, "GOACC_parallel_keyed") == 0;
}

bool maps_before_allocation(struct thread *thread, const struct runtime *runtime, size_t bytes) {
  const struct dp_frame *construct = device_construct(thread);
  mapping_construct_start = construct ? construct->start_tick : 0;
  if (!construct || construct->kind != DP_COMPUTE || !last_call_is_compute()) return true;
  if (construct->start_tick == arguments.construct_start) return true;
  struct maps maps = maps_from(2);
  measure_variables(maps, construct->flags & FRAME_OPENACC);
  arguments.construct_start = construct->start_tick;
  arguments.block_start = 0;
  /* Until GCC 13 the plugin made OpenACC's block itself, out of our sight. */
  bool has_block = !(construct->flags & FRAME_OPENACC) || runtime->plugin_version >= 2;
  arguments.block_bytes = has_block ? maps.count * sizeof(void *) : 0;
  size_t overhead = has_block ? arguments.block_bytes + ARGUMENT_ALIGNMENT - 1 : 0;
  return bytes > overhead && bytes - overhead >= arguments.least_allocated;
}

void maps_after_allocation(const void *address) {
  if (arguments.block_start) return;
  arguments.block_start = ((uintptr_t)address + ARGUMENT_ALIGNMENT - 1) & -(uintptr_t)ARGUMENT_ALIGNMENT;
}

/* Small variables may travel in one copy with the block. Scalars by value and pointers count as arguments too. */
void maps_leave_out_arguments(struct thread *thread, struct operation *upload) {
  const struct dp_frame *construct = device_construct(thread);
  if (!construct || construct->start_tick != arguments.construct_start) return;
  uintptr_t offset = (uintptr_t)upload->device_address - arguments.block_start;
  size_t overlap = offset < arguments.block_bytes ? arguments.block_bytes - offset : 0;
  if (overlap >= upload->bytes || upload->bytes - overlap < arguments.least_uploaded) {
    upload->kind = DP_ARGUMENTS;
    return;
  }
  upload->bytes -= overlap;
  upload->host_address = (const char *)upload->host_address + overlap;
  upload->device_address = (const char *)upload->device_address + overlap;
}

static struct maps maps_of_last_call(void) {
  const char *name = last_call.origin.entry ? last_call.origin.entry->name : "";
  bool is_data =
      name_matches("{GOMP_target_data_ext,GOMP_target_enter_exit_data,GOACC_data_start,GOACC_enter_data}", name);
  return last_call_is_compute() ? maps_from(2) : is_data ? maps_from(1) : (struct maps){0};
}

/* libgomp merges small uploads in a buffer, among pointers and padding that differ from one time to the next. The
 * variables in it are those whose content is found there. */
static size_t find_merged(const struct operation *upload, struct piece pieces[MAX_MERGED]) {
  struct maps maps = maps_of_last_call();
  size_t count = 0;
  for (size_t i = 0; i < maps.count; i++) {
    unsigned kind = maps.kinds[i] & UINT8_MAX;
    if (!is_variable(kind) && kind != MAP_FIRSTPRIVATE) continue;
    if ((uintptr_t)upload->host_address - (uintptr_t)maps.addresses[i] < maps.sizes[i]) return 0;
    bool may_be_merged = (kind & MAP_TO || kind == MAP_FIRSTPRIVATE) && maps.sizes[i] > LARGEST_SCALAR &&
                         maps.sizes[i] <= LARGEST_MERGED;
    if (!may_be_merged || !device_is_mapped(maps.addresses[i], maps.sizes[i])) continue;
    const void *found = memmem(upload->host_address, upload->bytes, maps.addresses[i], maps.sizes[i]);
    if (found && count == MAX_MERGED) return 0;
    if (found) pieces[count++] = (struct piece){found, maps.sizes[i]};
  }
  return count;
}

void maps_hash(uint64_t handle, const struct operation *copy) {
  if (!settings.hash) return;
  WRITING_END(thread);
  if (!thread) return;
  struct piece pieces[MAX_MERGED];
  const struct dp_frame *construct = copy->kind == DP_UPLOAD ? device_construct(thread) : NULL;
  bool call_stands = construct && construct->site == copy->parent && construct->start_tick == mapping_construct_start;
  size_t count = call_stands ? find_merged(copy, pieces) : 0;
  if (count) {
    device_hash_pieces(thread, handle, pieces, count);
  } else {
    device_hash_now(thread, handle, copy->host_address, copy->bytes);
  }
}

void maps_note_deferred(uint32_t site) {
  struct maps maps = maps_from(1);
  LOCKED;
  for (size_t i = 0; i < maps.count; i++) {
    unsigned kind = maps.kinds[i] & UINT8_MAX;
    if (!is_variable(kind)) continue;
    deferred[deferred_count % MAX_DEFERRED] =
        (struct deferred_map){maps.addresses[i], maps.sizes[i], kind & (MAP_TO | MAP_FROM), site};
    PUBLISH(deferred_count, deferred_count + 1);
  }
}

/* The oldest first, since tasks on one variable depend on each other. */
uint32_t maps_claim_deferred(const struct operation *operation) {
  if (!LOAD(deferred_count)) return 0;
  unsigned direction = operation->kind == DP_DOWNLOAD ? MAP_FROM : MAP_TO;
  LOCKED;
  for (size_t i = 0; i < MAX_DEFERRED; i++) {
    struct deferred_map *map = &deferred[(deferred_count + i) % MAX_DEFERRED];
    if (!(map->directions & direction)) continue;
    if (operation->kind == DP_ALLOC && operation->bytes - map->bytes < ARGUMENT_ALIGNMENT) return map->site;
    if (map->address != operation->host_address || map->bytes != operation->bytes) continue;
    map->directions = 0;
    return map->site;
  }
  return 0;
}
