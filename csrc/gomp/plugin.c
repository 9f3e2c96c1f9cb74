/* The boundary between libgomp and its device plugin, which is the only place where GCC's copies can be seen. */
#include <string.h>

#include "borrow/guard.h"
#include "cuda/cuda.h"
#include "device/allocations.h"
#include "gomp/gomp.h"
#include "gomp/hooks.h"
#include "gomp/plugin_maps.h"
#include "gomp/plugin_queues.h"
#include "spool/messages.h"

static struct operation operation_of(enum dp_kind kind, int device, size_t bytes) {
  return (struct operation){.kind = kind, .device = device, .bytes = bytes, .stream = NO_STREAM, .queue = NO_QUEUE};
}

/* Gives it to the construct or routine that the thread is in, unless it has a place already. */
static uint64_t begin_operation(struct thread *thread, struct operation *operation) {
  if (operation->parent) return device_begin(thread, operation);
  const struct dp_frame *construct = device_construct(thread);
  bool openacc = construct ? construct->flags & FRAME_OPENACC : last_call_has(ENTRY_OPENACC);
  struct place place = {.role = DP_ADDRESS_NONE};
  if (!construct && last_call_has(ENTRY_DEVICE_API)) place = place_of_last_call(thread);
  operation->model = openacc ? DP_OPENACC : DP_OPENMP;
  operation->parent = construct ? construct->site : place_site(place, DP_OTHER_DATA_OP, operation->model, NULL);
  return device_begin(thread, operation);
}

/* Answers its handle, or 0. */
static uint64_t begin(struct operation *operation) {
  WRITING(thread);
  return thread ? begin_operation(thread, operation) : 0;
}

static void end(enum dp_kind kind) {
  WRITING_END(thread);
  if (thread) device_end(thread, kind);
}

/* A deferred construct runs outside any other, or in one that waits for its dependences. */
static uint32_t deferred_site(struct thread *thread, const struct operation *operation) {
  const struct dp_frame *construct = device_construct(thread);
  bool may_run_tasks =
      construct ? !(construct->flags & FRAME_OPENACC) && construct->adapter_data : !last_call_has(ENTRY_DEVICE_API);
  return may_run_tasks ? maps_claim_deferred(operation) : 0;
}

/* Answers whether it can hold data, and so is recorded. */
static bool begin_allocation(const struct runtime *runtime, struct operation *operation) {
  WRITING(thread);
  if (!thread) return false;
  operation->parent = deferred_site(thread, operation);
  bool has_data = operation->parent || maps_before_allocation(thread, runtime, operation->bytes);
  if (has_data) begin_operation(thread, operation);
  return has_data;
}

static void *allocate(int device, size_t bytes) {
  const struct binding *binding = unnoted_binding;
  struct operation operation = operation_of(DP_ALLOC, device, bytes);
  bool has_data = begin_allocation(binding->runtime, &operation);
  void *address = CALL_TARGET(binding, allocate, device, bytes);
  maps_after_allocation(address);
  WRITING_END(thread);
  if (!has_data || !thread) return address;
  if (device_end(thread, DP_ALLOC)) timeline_field(thread, DP_FIELD_DEVICE_ADDRESS, (uintptr_t)address);
  operation.device_address = address;
  device_allocated(&operation);
  return address;
}

static bool begin_release(int device, const void *address) {
  struct allocation allocation = device_allocation_at(device, address);
  if (!allocation.start || (!last_call.origin.entry && !thread_ensure_helper())) return false;
  WRITING(thread);
  if (!thread) return false;
  struct operation operation = operation_of(DP_FREE, device, allocation.bytes);
  operation.device_address = (const void *)allocation.start;
  /* The driver's thread frees for a queue, and knows no construct: the allocation's place is the nearest. */
  if (!device_construct(thread) && !last_call_has(ENTRY_DEVICE_API)) {
    operation.parent = allocation.parent;
    operation.model = allocation.model;
  }
  /* First, because another thread may be given the address as soon as it is free. */
  device_released(device, operation.device_address);
  return begin_operation(thread, &operation);
}

static bool release(int device, void *address) {
  const struct binding *binding = unnoted_binding;
  bool is_recorded = begin_release(device, address);
  bool done = CALL_TARGET(binding, release, device, address);
  if (is_recorded) end(DP_FREE);
  return done;
}

static struct operation copy_of(enum dp_kind kind, int device, void *to, const void *from, size_t bytes) {
  struct operation copy = operation_of(kind, device, bytes);
  copy.host_address = kind == DP_UPLOAD ? from : kind == DP_DOWNLOAD ? to : NULL;
  copy.device_address = kind == DP_DOWNLOAD ? from : to;
  return copy;
}

static uint64_t begin_copy(struct operation *copy) {
  if (!copy->bytes) return 0;
  WRITING(thread);
  if (!thread) return 0;
  copy->parent = deferred_site(thread, copy);
  if (copy->kind == DP_UPLOAD && !copy->parent) maps_leave_out_arguments(thread, copy);
  return begin_operation(thread, copy);
}

static bool copy_now(int device, void *to, const void *from, size_t bytes) {
  const struct binding *binding = unnoted_binding;
  struct operation copy = copy_of(binding->entry.kind, device, to, from, bytes);
  uint64_t handle = begin_copy(&copy);
  bool done = CALL_TARGET(binding, copy_now, device, to, from, bytes);
  if (handle) end(copy.kind);
  if (handle && done && copy.kind != DP_ARGUMENTS) maps_hash(handle, &copy);
  return done;
}

static bool copy_later(int device, void *to, const void *from, size_t bytes, void *queue) {
  const struct binding *binding = unnoted_binding;
  struct operation copy = copy_of(binding->entry.kind, device, to, from, bytes);
  copy.timing = TIMING_ENQUEUE;
  queue_use(binding->runtime, queue, device);
  queue_describe(queue, &copy);
  uint64_t handle = begin_copy(&copy);
  bool done = CALL_TARGET(binding, copy_later, device, to, from, bytes, queue);
  if (handle) end(copy.kind);
  if (handle && done) queue_hash(binding->runtime, queue, handle, &copy);
  return done;
}

/* Recorded afterwards: a plugin may decline, and libgomp then copies row by row. The host is device -1. */
static int note_rectangle(int answer, int to, int from, size_t bytes, uint64_t since) {
  enum { DONE = 1 };
  struct operation copy = operation_of(to < 0     ? DP_DOWNLOAD
                                       : from < 0 ? DP_UPLOAD
                                                  : DP_DEVICE_COPY,
                                       to < 0 ? from : to, bytes);
  copy.since = since;
  if (answer == DONE && begin(&copy)) end(copy.kind);
  return answer;
}

static int copy_2d(int to, int from, size_t row, size_t rows, word a, word b, word c, word d, word e, word f, word g,
                   word h) {
  uint64_t since = clock_now();
  int answer = CALL_TARGET(unnoted_binding, copy_2d, to, from, row, rows, a, b, c, d, e, f, g, h);
  return note_rectangle(answer, to, from, row * rows, since);
}

static int copy_3d(int to, int from, size_t row, size_t rows, size_t planes, word a, word b, word c, word d, word e,
                   word f, word g, word h, word i, word j, word k, word l) {
  uint64_t since = clock_now();
  int answer = CALL_TARGET(unnoted_binding, copy_3d, to, from, row, rows, planes, a, b, c, d, e, f, g, h, i, j, k, l);
  return note_rectangle(answer, to, from, row * rows * planes, since);
}

static bool fill(int device, void *address, int value, size_t bytes) {
  const struct binding *binding = unnoted_binding;
  struct operation operation = operation_of(DP_OTHER_DATA_OP, device, bytes);
  operation.name = "memset";
  operation.device_address = address;
  bool is_recorded = begin(&operation);
  bool done = CALL_TARGET(binding, fill, device, address, value, bytes);
  if (is_recorded) end(DP_OTHER_DATA_OP);
  return done;
}

static bool synchronize(void *queue) {
  const struct binding *binding = unnoted_binding;
  struct operation wait = operation_of(DP_WAIT, 0, 0);
  queue_describe(queue, &wait);
  bool is_recorded = begin(&wait);
  bool done = CALL_TARGET(binding, synchronize, queue);
  if (is_recorded) end(DP_WAIT);
  return done;
}

static void run_openmp(word device, word a, word b, word c, word d, word e) {
  const struct binding *binding = unnoted_binding;
  struct operation kernel = operation_of(DP_KERNEL, (int)device, 0);
  if (strstr(binding->entry.name, "async")) kernel.timing = TIMING_ENQUEUE;
  bool is_recorded = begin(&kernel);
  CALL_TARGET(binding, run_openmp, device, a, b, c, d, e);
  if (is_recorded) end(DP_KERNEL);
}

static void set_launch_ends_late(bool ends_late) {
  WRITING(thread);
  if (thread) thread->launch_ends_late = ends_late;
}

/* The plugin reports the launch itself, with its name and sizes, and then waits for the kernel unreported. */
static void run_openacc(word a, word b, word c, word d, word e, word f) {
  const struct binding *binding = unnoted_binding;
  set_launch_ends_late(true);
  CALL_TARGET(binding, run_openacc, a, b, c, d, e, f);
  set_launch_ends_late(false);
  end(DP_KERNEL);
}

static void *make_queue(int device) {
  const struct binding *binding = unnoted_binding;
  void *queue = CALL_TARGET(binding, make_queue, device);
  if (queue) queue_use(binding->runtime, queue, device);
  return queue;
}

/* OpenACC reports this span itself. */
static bool begin_setup(int device, const char *name) {
  WRITING(thread);
  if (!thread || span_top(thread)->kind == DP_DEVICE_INIT) return false;
  struct operation setup = operation_of(DP_DEVICE_INIT, device, 0);
  setup.name = name;
  begin_operation(thread, &setup);
  return true;
}

static bool start_device(int device) {
  const struct binding *binding = unnoted_binding;
  bool timed = begin_setup(device, NULL);
  bool done = CALL_TARGET(binding, start_device, device);
  if (done) cuda_start();
  if (timed) end(DP_DEVICE_INIT);
  return done;
}

/* The driver compiles the program's kernels here, which may take seconds. */
static int load_code(int device, unsigned version, const void *image, void *a, void *b, void *c) {
  const struct binding *binding = unnoted_binding;
  bool timed = begin_setup(device, "load code");
  int entries = CALL_TARGET(binding, load_code, device, version, image, a, b, c);
  if (timed) end(DP_DEVICE_INIT);
  return entries;
}

#define PLUGIN(name, kind, wrapper) {"GOMP_OFFLOAD_" name, kind, ENTRY_UNNOTED, WRAP(wrapper)}

static const struct hook plugin_hooks[] = {
    PLUGIN("init_device", DP_DEVICE_INIT, start_device),
    PLUGIN("load_image", DP_DEVICE_INIT, load_code),
    PLUGIN("alloc", DP_ALLOC, allocate),
    PLUGIN("free", DP_FREE, release),
    PLUGIN("host2dev", DP_UPLOAD, copy_now),
    PLUGIN("dev2host", DP_DOWNLOAD, copy_now),
    PLUGIN("dev2dev", DP_DEVICE_COPY, copy_now),
    PLUGIN("memcpy2d", DP_DEVICE_COPY, copy_2d),
    PLUGIN("memcpy3d", DP_DEVICE_COPY, copy_3d),
    PLUGIN("memset", DP_OTHER_DATA_OP, fill),
    PLUGIN("run", DP_KERNEL, run_openmp),
    PLUGIN("async_run", DP_KERNEL, run_openmp),
    PLUGIN("openacc_exec", DP_KERNEL, run_openacc),
    PLUGIN("openacc_async_construct", 0, make_queue),
    PLUGIN("openacc_async_host2dev", DP_UPLOAD, copy_later),
    PLUGIN("openacc_async_dev2host", DP_DOWNLOAD, copy_later),
    PLUGIN("openacc_async_dev2dev", DP_DEVICE_COPY, copy_later),
    PLUGIN("openacc_async_synchronize", DP_WAIT, synchronize),
    {0},
};

/* False for a plugin whose functions may take other arguments than ours: that of a later version, or one that runs
 * kernels in sessions. It asks the plugin's image, because a failed dlsym would change what libgomp's dlerror says. */
static bool describe_plugin(struct runtime *runtime, const void *function) {
  enum { NEWEST_VERSION = 3 };
  LOCKED;
  modules_refresh();
  const struct module *plugin = module_at(function);
  if (!plugin) return false;
  unsigned (*version)(void) = (unsigned (*)(void))image_lookup(&plugin->image, "GOMP_OFFLOAD_version");
  *(void **)&runtime->queue_callback = image_lookup(&plugin->image, "GOMP_OFFLOAD_openacc_async_queue_callback");
  runtime->plugin_version = version ? version() : 0;
  if (runtime->plugin_version <= NEWEST_VERSION && !image_lookup(&plugin->image, "GOMP_OFFLOAD_session_start"))
    return true;
  remark(
      "unknown_plugin",
      "%s is newer than this version knows, and is left alone: its copies, and its OpenMP kernels, are not observable",
      plugin->path);
  return false;
}

static void *look_up_in_plugin(void *plugin, const char *name, const struct binding *binding) {
  void *function = ((void *(*)(void *, const char *))binding->target)(plugin, name);
  struct runtime runtime = *binding->runtime;
  if (!function || !describe_plugin(&runtime, function)) return function;
  PUBLISH(sightings.gcc_plugin_hooked, true);
  return binding_stub(hook_for(plugin_hooks, name), name, function, &runtime, true);
}

static void *before_dlsym(struct call *call) {
  if (!hook_for(plugin_hooks, (const char *)call->registers[1])) return NULL;
  call->registers[2] = (uintptr_t)binding_of(call);
  return (void *)look_up_in_plugin;
}

static bool is_libgomp(const struct module *importer) { return importer->traits & MODULE_LIBGOMP; }

static const struct hook rows[] = {{"dlsym", 0, ENTRY_UNNOTED, NULL, before_dlsym}, {0}};

const struct hook_table gomp_plugin_hooks = {rows, {"dlsym"}, is_libgomp};
