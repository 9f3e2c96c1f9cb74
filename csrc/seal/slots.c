/* Turns the threads' live state into rows. */
#include <stdlib.h>

#include "base/account.h"
#include "base/io.h"
#include "seal/sealer.h"

struct extent {
  uint64_t start;
  uint64_t size;
};

/* How many bytes from `offset` on belong to one array. It lies in its slot's chunk, or is a chunk of its own. */
static uint64_t room_at(const struct sealer *sealer, struct extent slot, uint64_t offset) {
  if (offset - slot.start < slot.size) return slot.start + slot.size - offset;
  struct dp_chunk chunk;
  bool found = read_all(sealer->file, &chunk, sizeof chunk, offset - sizeof chunk) && is_chunk(&chunk);
  return found && chunk.type == DP_CHUNK_ARRAY ? chunk.size : 0;
}

/* Reads up to `*count` items and leaves there how many it got. Zeroed memory for `spare` more follows them. */
static void *read_array(struct sealer *sealer, struct extent slot, uint64_t offset, uint64_t *count, uint64_t spare,
                        size_t size) {
  *count = smaller(*count, room_at(sealer, slot, offset) / size);
  void *items = calloc(*count + spare + 1, size);
  if (!items || !read_all(sealer->file, items, *count * size, offset)) *count = 0;
  sealer->failed |= !items;
  return items;
}

static void free_snapshot(struct snapshot *snapshot) {
  free(snapshot->frames);
  free(snapshot->totals);
  free(snapshot->words);
  free(snapshot);
}

/* False if any of them is not all there. */
static bool read_arrays(struct sealer *sealer, struct snapshot *snapshot, struct extent extent) {
  struct dp_slot *slot = &snapshot->slot;
  uint64_t depth = slot->in_use ? slot->depth : 0, words = slot->in_use && slot->saving ? slot->block.words : 0;
  uint64_t wanted = depth + words;
  snapshot->frames = read_array(sealer, extent, slot->frames.offset, &depth, 0, sizeof *snapshot->frames);
  snapshot->words = read_array(sealer, extent, slot->words_offset, &words, 2 * depth, sizeof *snapshot->words);
  snapshot->totals =
      read_array(sealer, extent, slot->totals.offset, &slot->totals.capacity, 0, sizeof *snapshot->totals);
  slot->depth = (uint32_t)depth;
  slot->block.words = (uint32_t)words;
  /* Totals that grew when the disk was full claim more than the file has of them, which is no damage. */
  return depth + words == wanted && (slot->totals.capacity > 0 || slot->events == 0);
}

/* A thread that runs may have moved on while it was read; its block is then in the file. */
static void drop_stale_block(const struct sealer *sealer, struct dp_slot *slot, uint64_t offset) {
  struct dp_block later;
  if (read_all(sealer->file, &later, sizeof later, offset) &&
      (later.sequence != slot->block.sequence || later.thread != slot->block.thread)) {
    slot->block.words = 0;
    slot->saving = false;
  }
}

void slot_snapshot(struct sealer *sealer, const struct dp_chunk *chunk, uint64_t content_offset) {
  if (chunk->type != DP_CHUNK_SLOT) return;
  struct snapshot *snapshot = calloc(1, sizeof *snapshot);
  sealer->failed |= !snapshot;
  if (!snapshot) return;
  struct dp_slot *slot = &snapshot->slot;
  bool found = read_all(sealer->file, slot, sizeof *slot, content_offset);
  sealer->damaged_chunks += !found || !read_arrays(sealer, snapshot, (struct extent){content_offset, chunk->size});
  if (!found || sealer->failed) {
    free_snapshot(snapshot);
    return;
  }
  drop_stale_block(sealer, slot, content_offset);
  snapshot->next = sealer->snapshots;
  sealer->snapshots = snapshot;
  sealer->end_tick = larger(sealer->end_tick, slot->block.end_tick);
}

bool slots_supersede(const struct sealer *sealer, const struct dp_block *block) {
  for (const struct snapshot *snapshot = sealer->snapshots; snapshot; snapshot = snapshot->next) {
    const struct dp_block *live = &snapshot->slot.block;
    if (live->thread != block->thread || !snapshot->slot.in_use) continue;
    return block->sequence > live->sequence || (block->sequence == live->sequence && live->words > 0);
  }
  return false;
}

/* When the region of a worker's frame ended, or 0 if it had not. */
static uint64_t region_end(const struct sealer *sealer, const struct snapshot *worker, const struct dp_frame *frame) {
  uint64_t id = frame->id & LOW_BITS(DP_ID_BITS);
  for (const struct snapshot *owner = sealer->snapshots; owner; owner = owner->next) {
    if (owner->slot.block.slot != id >> DP_SEQUENCE_BITS) continue;
    /* Releases differ in where they put a record. */
    for (const struct dp_region *record = owner->slot.regions; record < owner->slot.regions + DP_REGION_RING;
         record++) {
      if (record->id == id) return record->end_tick;
    }
  }
  return worker->slot.block.end_tick; /* the record is gone, or its thread found no room in the spool */
}

static void end_frame(struct snapshot *snapshot, uint64_t now, bool in_timeline) {
  struct dp_slot *slot = &snapshot->slot;
  const struct dp_frame *frame = &snapshot->frames[--slot->depth];
  now = larger(now, larger(frame->start_tick, slot->block.end_tick));
  if (frame->site && frame->site < slot->totals.capacity) {
    account_end(slot, frame, frame->kind, snapshot->totals, now);
    slot->events += in_timeline;
    if (in_timeline && slot->saving) {
      uint64_t delta = now - slot->block.end_tick;
      snapshot->words[slot->block.words++] = DP_END | (uint64_t)frame->site << DP_SITE_SHIFT;
      if (delta) snapshot->words[slot->block.words++] = DP_FIELD_GAP | delta << DP_VALUE_SHIFT;
      slot->block.end_tick = now;
    }
  }
  slot->context = frame->outer;
}

/* A worker hears of its region's end only at the next fork. One that never did is idle, not unfinished. */
static void release_parked_worker(const struct sealer *sealer, struct snapshot *snapshot) {
  for (uint32_t depth = 0; depth < snapshot->slot.depth; depth++) {
    const struct dp_frame *frame = &snapshot->frames[depth];
    uint64_t end = frame->flags & FRAME_WORKER ? region_end(sealer, snapshot, frame) : 0;
    while (end && snapshot->slot.depth > depth) end_frame(snapshot, end, true);
  }
}

static void store_entry(struct sealer *sealer, const struct dp_slot *slot, int64_t position, const char *state,
                        const struct dp_hold *entry) {
  SQL(sealer, "INSERT OR REPLACE INTO stacks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sql_integer(sealer->id),
      sql_integer(slot->block.thread), sql_integer(position), sql_integer(slot->block.tid), sql_text(state),
      sql_integer(entry->kind), sql_integer(entry->site), sql_time(sealer, entry->since_tick),
      sql_integer((int64_t)entry->lock));
}

static void store_stack(struct sealer *sealer, struct snapshot *snapshot) {
  struct dp_slot *slot = &snapshot->slot;
  int64_t position = 0;
  store_entry(sealer, slot, position++, "thread", &(struct dp_hold){.since_tick = slot->block.end_tick});
  for (uint32_t i = 0; i < slot->depth; i++) {
    const struct dp_frame *frame = &snapshot->frames[i];
    if (!frame->site) continue;
    store_entry(sealer, slot, position++, "open", &(struct dp_hold){0, frame->start_tick, frame->site, frame->kind, 0});
    sealer->has_open_spans |= frame->kind != DP_RANGE && !(frame->flags & FRAME_ENDLESS);
  }
  for (size_t i = 0; i <= DP_HOLDS; i++) {
    bool waits = i == DP_HOLDS;
    const struct dp_hold *hold = waits ? &slot->request : &slot->holds[i];
    if (!hold->lock || hold->site >= slot->totals.capacity || (waits && slot->request_event != slot->events)) continue;
    store_entry(sealer, slot, position++, waits ? "waits" : "holds", hold);
    uint64_t ticks = sealer->end_tick - smaller(sealer->end_tick, hold->since_tick);
    account_time(slot, &snapshot->totals[hold->site], ticks, slot->context);
    if (!waits) continue;
    snapshot->totals[hold->site].wait_ticks += ticks;
    account_wait(slot, ticks);
  }
}

struct enclosure {
  uint64_t id;
  uint64_t site;
  uint64_t outer;
};

void slots_add_enclosure(struct sealer *sealer, const int64_t numbers[3]) {
  LIST_ADD(sealer, sealer->enclosures, (struct enclosure){numbers[0], numbers[1], numbers[2]});
}

/* An enclosure is noted after the one around it, so one pass from the last hands each wait down its whole chain. */
static void hand_out_waits(const struct sealer *sealer, struct dp_totals *sums, uint64_t count) {
  for (size_t i = sealer->enclosures.count; i-- > 0;) {
    struct enclosure each = ((const struct enclosure *)sealer->enclosures.items)[i];
    if (each.id >= count || each.site >= count || each.outer >= count) continue;
    sums[each.site].wait_ticks += sums[each.id].wait_ticks;
    sums[each.outer].wait_ticks += sums[each.id].wait_ticks;
    sums[each.id].wait_ticks = 0;
  }
}

static void store_totals(struct sealer *sealer) {
  uint64_t site_count = 1;
  for (const struct snapshot *snapshot = sealer->snapshots; snapshot; snapshot = snapshot->next) {
    site_count = larger(site_count, snapshot->slot.totals.capacity);
  }
  struct dp_totals *sums = calloc(site_count, sizeof *sums);
  sealer->failed |= !sums;
  if (!sums) return;
  for (uint64_t site = 1; site < site_count; site++) {
    struct dp_totals sum = {0};
    for (const struct snapshot *snapshot = sealer->snapshots; snapshot; snapshot = snapshot->next) {
      if (site >= snapshot->slot.totals.capacity) continue;
      const struct dp_totals *part = &snapshot->totals[site];
      sum.count += part->count;
      sum.ticks += part->ticks;
      sum.wall_ticks += part->wall_ticks;
      sum.wait_ticks += part->wait_ticks;
      sum.bytes += part->bytes;
      sum.device_time += part->device_time;
      sum.device_count += part->device_count;
    }
    sums[site] = sum;
  }
  hand_out_waits(sealer, sums, site_count);
  for (uint64_t site = 1; site < site_count; site++) {
    const struct dp_totals sum = sums[site];
    if (!(sum.count | sum.ticks | sum.wait_ticks | sum.device_count)) continue;
    SQL(sealer, "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sql_integer(sealer->id), sql_count(site),
        sql_count(sum.count), sql_duration(sealer, (double)sum.ticks), sql_duration(sealer, sum.wall_ticks),
        sql_duration(sealer, (double)sum.wait_ticks), sql_count(sum.bytes), sql_count(sum.device_time),
        sql_count(sum.device_count));
  }
  free(sums);
}

void slots_store(struct sealer *sealer) {
  for (struct snapshot *snapshot = sealer->snapshots; snapshot; snapshot = snapshot->next) {
    if (!snapshot->slot.in_use) continue;
    release_parked_worker(sealer, snapshot);
    store_stack(sealer, snapshot);
    block_insert(sealer, &snapshot->slot.block, snapshot->words);
    while (snapshot->slot.depth > 0) end_frame(snapshot, sealer->end_tick, false);
  }
  store_totals(sealer);
}

void slots_free(struct sealer *sealer) {
  free(sealer->enclosures.items);
  while (sealer->snapshots) {
    struct snapshot *snapshot = sealer->snapshots;
    sealer->snapshots = snapshot->next;
    free_snapshot(snapshot);
  }
}
