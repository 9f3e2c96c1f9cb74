// Filling the three structs of an event. Each is placed so that an unreadable page follows its valid bytes.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../truth.h"
#include "runtime.h"

enum { PROF_PAGE, DETAILS_PAGE, API_PAGE, PAGE_COUNT };
enum { GANGS = 128, WORKERS = 4, VECTOR_LENGTH = 32, FIRST_QUEUE = 10 };

// The specification's fields, with `long` as acc_device_t.
typedef struct {
  acc_event_t event_type;
  int valid_bytes, version;
  long device_type;
  int device_number, thread_id;
  long async, async_queue;
  const char *src_file, *func_name;
  int line_no, end_line_no, func_line_no, func_end_line_no;
} WideProfInfo;

typedef struct {
  acc_device_api device_api;
  int valid_bytes;
  long device_type;
  int vendor;
  const void *device_handle, *context_handle, *async_handle;
} WideApiInfo;

static const char *const event_names[acc_ev_last] = {
#define NAME(event) [acc_ev_##event] = #event
#define PAIR(event) NAME(event##_start), NAME(event##_end)
    PAIR(device_init),
    PAIR(device_shutdown),
    NAME(runtime_shutdown),
    NAME(create),
    NAME(delete),
    NAME(alloc),
    NAME(free),
    PAIR(enter_data),
    PAIR(exit_data),
    PAIR(update),
    PAIR(compute_construct),
    PAIR(enqueue_launch),
    PAIR(enqueue_upload),
    PAIR(enqueue_download),
    PAIR(wait),
};

// In all three structs, valid_bytes is the second int.
static void *place(int page, const void *content, size_t bytes, size_t limit) {
  static char *ends[PAGE_COUNT];
  if (!ends[page]) {
    size_t size = (size_t)getpagesize();
    char *start = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, size, PROT_READ | PROT_WRITE) != 0) abort();
    ends[page] = start + size;
  }
  if (limit) bytes = limit;
  int *placed = memcpy(ends[page] - bytes, content, bytes);
  placed[1] = (int)bytes;
  return placed;
}

static long async_of(const Directive *directive) {
  return directive->async == acc_async_sync && vendor.sync_is_minus_one ? -1 : directive->async;
}

// The runtime's own queue differs from the number in the async clause.
static long queue_of(const Directive *directive) {
  return directive->async < 0 ? async_of(directive) : FIRST_QUEUE + directive->async;
}

#define PROF_FIELDS(event, directive)     \
  {.event_type = (event),                 \
   .version = vendor.version,             \
   .device_type = vendor.device_type,     \
   .thread_id = 1,                        \
   .async = async_of(directive),          \
   .async_queue = queue_of(directive),    \
   .src_file = (directive)->file,         \
   .func_name = (directive)->function,    \
   .line_no = (directive)->line,          \
   .end_line_no = (directive)->line + 1,  \
   .func_line_no = (directive)->line - 1, \
   .func_end_line_no = (directive)->line + 2}

static void *prof_info(acc_event_t event, const Directive *directive) {
  if (vendor.wide_device_type) {
    static WideProfInfo wide;
    wide = (WideProfInfo)PROF_FIELDS(event, directive);
    // Nothing promises that padding is zero.
    memset((char *)&wide + offsetof(WideProfInfo, version) + sizeof(int), 0x5a, sizeof(int));
    return place(PROF_PAGE, &wide, sizeof wide, vendor.prof_bytes);
  }
  acc_prof_info narrow = PROF_FIELDS(event, directive);
  return place(PROF_PAGE, &narrow, sizeof narrow, vendor.prof_bytes);
}

#define API_FIELDS(stream)            \
  {.device_api = acc_device_api_cuda, \
   .device_type = vendor.device_type, \
   .vendor = 7,                       \
   .device_handle = (void *)0xd0,     \
   .context_handle = (void *)0xc0,    \
   .async_handle = (stream)}

static void *api_info(const Directive *directive) {
  const void *stream = directive->async < 0 ? NULL : directive->async == 1 ? (void *)0xa1 : (void *)0xa2;
  if (vendor.wide_device_type) {
    WideApiInfo wide = API_FIELDS(stream);
    return place(API_PAGE, &wide, sizeof wide, vendor.api_bytes);
  }
  acc_api_info narrow = API_FIELDS(stream);
  return place(API_PAGE, &narrow, sizeof narrow, vendor.api_bytes);
}

static acc_other_event_info *event_info(acc_event_t event, const Directive *directive, const Subject *subject) {
  acc_event_info info = {.other_event = {event, 0, directive->construct, subject->implicit, subject->tool_info}};
  if (subject->variable) {
    info.data_event.var_name = subject->variable;
    info.data_event.bytes = subject->bytes;
    info.data_event.host_ptr = subject->host;
    info.data_event.device_ptr = subject->device;
    return place(DETAILS_PAGE, &info, sizeof info.data_event, vendor.data_bytes);
  }
  if (subject->kernel) {
    info.launch_event.kernel_name = subject->kernel;
    info.launch_event.num_gangs = GANGS;
    info.launch_event.num_workers = WORKERS;
    info.launch_event.vector_length = VECTOR_LENGTH;
    return place(DETAILS_PAGE, &info, sizeof info.launch_event, vendor.launch_bytes);
  }
  return place(DETAILS_PAGE, &info, sizeof info.other_event, vendor.other_bytes);
}

void emit(acc_event_t event, const Directive *directive, Subject *subject) {
  acc_other_event_info *details = event_info(event, directive, subject);
  void *prof = prof_info(event, directive);
  void *api = api_info(directive);
  int64_t before_ns = now_ns();
  int callbacks = dispatch(event, prof, details, api);
  if (details->valid_bytes >= (int)sizeof *details) subject->tool_info = details->tool_info;
  const char *name = subject->kernel ? subject->kernel : subject->variable;
  truth_event(
      "\"kind\": \"%s\", \"construct\": %d, \"function\": \"%s\", \"line\": %d, \"async\": %ld, \"queue\": %ld, "
      "\"name\": \"%s\", \"bytes\": %zu, \"implicit\": %s, \"callbacks\": %d, \"start_ns\": %ld, \"end_ns\": %ld",
      event_names[event], directive->construct, directive->function, directive->line, directive->async,
      queue_of(directive), name ? name : "", subject->bytes, subject->implicit ? "true" : "false", callbacks, before_ns,
      now_ns());
}
