#include "acc_prof/event.h"

#include <string.h>

/* Cray's acc_device_t is 64 bits wide and aligned so, which moves what follows by eight bytes. */
enum { WIDE_SHIFT = 8, WIDE_PROF_TYPE_AT = 16 };

bool acc_sync_is_minus_one;

/* Copies the fields from `first` on that lie within the runtime's valid bytes. None is longer than eight. */
static void copy_valid(void *to, size_t size, size_t first, const void *from, int valid_bytes, size_t shift) {
  size_t end = smaller(size, valid_bytes > (int)shift ? (size_t)valid_bytes - shift : 0);
  if (end > first)
    memcpy((char *)to + first, (const char *)from + first + shift, (end - first) / sizeof(int) * sizeof(int));
}

static bool is_wide(struct acc_event raw) {
  return raw.prof->valid_bytes == sizeof *raw.prof + WIDE_SHIFT &&
         (!raw.api || raw.api->valid_bytes == sizeof *raw.api + WIDE_SHIFT);
}

static void widen(struct acc_event raw, struct acc_event_copies *copies) {
  copy_valid(&copies->prof, sizeof copies->prof, offsetof(struct oacc_prof_info, device_number), raw.prof,
             raw.prof->valid_bytes, WIDE_SHIFT);
  memcpy(&copies->prof.device_type, (const char *)raw.prof + WIDE_PROF_TYPE_AT, sizeof(int));
  if (!raw.api) return;
  memcpy(&copies->api.vendor, (const char *)raw.api + offsetof(struct oacc_api_info, device_handle), sizeof(int));
  copy_valid(&copies->api, sizeof copies->api, offsetof(struct oacc_api_info, device_handle), raw.api,
             raw.api->valid_bytes, WIDE_SHIFT);
}

struct acc_event acc_event_complete(struct acc_event raw, struct acc_event_copies *copies) {
  *copies = (struct acc_event_copies){
      .prof = {.device_type = -1, .device_number = -1, .thread_id = -1, .async = NO_STREAM, .async_queue = NO_STREAM},
      .details = {.parent_construct = -1},
      .api = {.vendor = -1}};
  copy_valid(&copies->prof, sizeof copies->prof, 0, raw.prof, raw.prof->valid_bytes, 0);
  if (raw.details) copy_valid(&copies->details, sizeof copies->details, 0, raw.details, raw.details->valid_bytes, 0);
  if (raw.api) copy_valid(&copies->api, sizeof copies->api, 0, raw.api, raw.api->valid_bytes, 0);
  if (is_wide(raw)) widen(raw, copies);
  copies->prof.event_type = raw.prof->event_type;
  return (struct acc_event){&copies->prof, &copies->details, &copies->api};
}
