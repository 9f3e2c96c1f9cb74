#include <string.h>

#include "acc_prof/acc_prof.h"
#include "acc_prof/event.h"
#include "borrow/guard.h"
#include "process/modules.h"
#include "record/recording.h"

enum { MAX_RUNTIMES = 16 };

static void register_all(oacc_register *register_callback) {
  for (int event = ACC_EV_DEVICE_INIT_START; event < ACC_EV_LAST; event++) {
    register_callback(event, acc_on_event, ACC_REG);
  }
}

static bool is_first_time(oacc_register *register_callback) {
  static oacc_register *known[MAX_RUNTIMES];
  LOCKED;
  for (size_t i = 0; i < MAX_RUNTIMES; i++) {
    if (known[i] == register_callback) return false;
    if (known[i]) continue;
    known[i] = register_callback;
    return true;
  }
  return false;
}

static bool is_llvms(const void *function) {
  LOCKED;
  modules_refresh();
  const struct module *runtime = module_at(function);
  return runtime && (image_lookup(&runtime->image, "__tgt_acc_rtl_init") || strstr(runtime->path, "libacctarget"));
}

void acc_attach(oacc_register *register_callback) {
  GUARDED;
  recording_expect_events();
  if (is_llvms((const void *)register_callback)) PUBLISH(acc_sync_is_minus_one, true);
  if (register_callback && is_first_time(register_callback)) register_all(register_callback);
}

/* Every time, since it may have been loaded anew: libgomp calls a callback once however often it was registered. */
void acc_attach_to_libgomp(const struct image *libgomp) {
  oacc_register *register_callback = (oacc_register *)image_lookup(libgomp, "acc_prof_register");
  if (register_callback) register_all(register_callback);
}
