#include "record/enclosures.h"

#include "base/account.h"
#include "borrow/guard.h"
#include "record/sites.h"
#include "spool/notes.h"

enum { MAX_ENCLOSURES = 1 << 15 };

/* By number. A forked child inherits them, but no frame that names one. */
static struct {
  uint32_t site;
  uint32_t outer;
} links[1 << DP_SITE_BITS];

uint32_t enclosure_site(uint32_t enclosure) { return links[enclosure].site; }
uint32_t enclosure_outer(uint32_t enclosure) { return links[enclosure].outer; }

bool enclosure_has(uint32_t enclosure, uint32_t site) {
  while (enclosure && links[enclosure].site != site) enclosure = links[enclosure].outer;
  return enclosure != 0;
}

/* A site that is in the chain already gets the waits once. */
COLD static uint32_t add_link(uint64_t key, uint32_t outer, uint32_t site) {
  static size_t count;
  LOCKED;
  uint32_t id;
  if (site_find(key, &id)) return id;
  if (count == MAX_ENCLOSURES || enclosure_has(outer, site)) return site_add_number(key, outer);
  count++;
  id = site_add_number(key, 0);
  if (!id) return outer;
  links[id].site = site;
  links[id].outer = outer;
  note_write(DP_NOTE_ENCLOSURE, (int64_t[]){id, site, outer}, 3, NULL, 0);
  return id;
}

static uint32_t extend(uint32_t outer, uint32_t site) {
  uint64_t key = site_key(DP_JOIN, outer, site);
  uint32_t id;
  return !site ? outer : site_find(key, &id) ? id : add_link(key, outer, site);
}

uint32_t enclosure_of_region(const struct thread *thread) {
  const struct dp_frame *region = &thread->frames[thread->slot.depth - 1], *frame = region, *task = NULL;
  while (frame > thread->frames && frame->kind != DP_IMPLICIT_TASK) {
    if ((--frame)->kind == DP_TASK && !task) task = frame;
  }
  uint32_t enclosure = 0;
  if (frame->kind == DP_IMPLICIT_TASK) enclosure = extend(frame->enclosure, frame->site);
  for (; frame < region; frame++) {
    /* Only a range and a region count what the tasks inside them do. */
    bool is_construct = !is_waiting(frame->kind) && !borrows_site(frame->kind) && !is_offload(frame->kind);
    if (frame->kind == DP_RANGE || (is_construct && (!task || frame >= task)))
      enclosure = extend(enclosure, frame->site);
  }
  return enclosure;
}
