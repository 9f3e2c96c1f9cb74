#include "mpi/origin.h"

#include <stdio.h>
#include <string.h>

#include "borrow/guard.h"
#include "mpi/functions.h"
#include "record/place.h"

struct python_line {
  const char *file; /* these last as long as the frame that calls */
  const char *function;
  int line;
};

static THREAD_LOCAL struct call_origin fortran_call;
static THREAD_LOCAL struct python_line python_line;

/* All are in Python's stable ABI. */
static struct {
  void *(*error)(void);
  void (*clear_error)(void);
  void *(*frame)(void);
  void *(*code_of)(void *frame);
  int (*line_of)(void *frame);
  void *(*intern)(const char *text);
  void *(*attribute)(void *object, void *name);
  const char *(*text_of)(void *string, ptrdiff_t *size);
  void (*release)(void *object);
} python;
static struct address_range mpi4py;

void *mpi_note_fortran_call(struct call *call) {
  fortran_call = call->origin;
  return NULL;
}

static void *definition_of(const char *name) {
  void *found = NULL;
  for (const struct module *module = modules; module && !found; module = module->next) {
    found = image_lookup(&module->image, name);
  }
  return found;
}

bool mpi_is_mpi4py(const struct module *importer) {
  static const char *const names[] = {"PyErr_Occurred",
                                      "PyErr_Clear",
                                      "PyEval_GetFrame",
                                      "PyFrame_GetCode",
                                      "PyFrame_GetLineNumber",
                                      "PyUnicode_InternFromString",
                                      "PyObject_GetAttr",
                                      "PyUnicode_AsUTF8AndSize",
                                      "Py_DecRef"};
  void *functions[COUNT_OF(names)];
  _Static_assert(sizeof functions == sizeof python, "a name for each");
  if (!image_lookup(&importer->image, "PyInit_MPI")) return false;
  LOCKED;
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    functions[i] = definition_of(names[i]);
    if (!functions[i]) return false;
  }
  memcpy(&python, (const void *)functions, sizeof python);
  mpi4py = (struct address_range){importer->image.start, importer->image.end - importer->image.start};
  return true;
}

/* The code object keeps the text alive. */
static const char *text_in(void *code, const char *attribute, void **name) {
  if (!*name) *name = python.intern(attribute);
  void *string = *name ? python.attribute(code, *name) : NULL;
  const char *text = string ? python.text_of(string, NULL) : NULL;
  python.release(string);
  if (!text) python.clear_error();
  return text;
}

void *mpi_note_python_line(struct call *call) {
  static void *file_name, *function_name;
  (void)call;
  void *frame = python.error() ? NULL : python.frame();
  if (!frame) return NULL;
  void *code = python.code_of(frame);
  python_line = (struct python_line){text_in(code, "co_filename", &file_name), text_in(code, "co_name", &function_name),
                                     python.line_of(frame)};
  python.release(code);
  return NULL;
}

void *mpi_forget_python_line(struct call *call) {
  (void)call;
  python_line = (struct python_line){0};
  return NULL;
}

enum caller { OUTSIDE_REGIONS, IN_REGION, OTHER_THREAD };

static uint64_t key_of(const void *address, uint64_t variant) {
  return site_key(DP_MPI_CALL, (uintptr_t)address, variant);
}

/* For a call that is new, or whose return address is not the user's. */
COLD static uint32_t locate(const struct thread *thread, struct call_origin origin, const struct entry_point *entry,
                            enum caller caller) {
  static const char *const attributes[] = {NULL, "{\"caller\":\"region\"}", "{\"caller\":\"other thread\"}"};
  struct place place = {origin.return_address, DP_ADDRESS_RETURN, NULL, origin.entry->name};
  struct python_line line = {0};
  uint64_t variant = (uintptr_t)entry + caller;
  if ((uintptr_t)place.address - mpi4py.start < mpi4py.size) {
    place = (struct place){NULL, DP_ADDRESS_NONE, NULL, entry->name};
    line = python_line.file ? python_line : (struct python_line){.function = "mpi4py"};
    variant = hash_pair(variant + ((uint64_t)line.line << 40), hash_text(line.file));
  } else if (in_runtime(place.address)) {
    place = place_after_tail_call(thread, NULL, place.callee);
  }
  uint32_t number;
  if (site_find(key_of(place.address, variant), &number)) return number;
  LOCKED;
  static char name[64];
  const char *plain = entry->name + (entry->name[0] == 'P');
  snprintf(name, sizeof name, "%.*s", (int)strlen(plain) - (entry->traits & MPI_IS_LARGE ? 2 : 0), plain);
  struct site site = {DP_MPI_CALL,
                      DP_MPI,
                      .line = line.line,
                      .name = name,
                      .file = line.file,
                      .function = line.function,
                      .attributes = attributes[caller]};
  return place_add_site(key_of(place.address, variant), &place, site);
}

uint32_t mpi_site(const struct thread *thread, struct call_origin origin, bool is_primary) {
  const struct entry_point *entry = origin.entry;
  if (fortran_call.entry && fortran_call.entry->traits >> MPI_ROW_SHIFT == entry->traits >> MPI_ROW_SHIFT) {
    origin = fortran_call;
    fortran_call.entry = NULL;
  }
  enum caller caller = !is_primary ? OTHER_THREAD : thread->slot.context.in_region ? IN_REGION : OUTSIDE_REGIONS;
  uint32_t site;
  bool is_known = site_find(key_of(origin.return_address, (uintptr_t)entry + caller), &site);
  return LIKELY(is_known) ? site : locate(thread, origin, entry, caller);
}
