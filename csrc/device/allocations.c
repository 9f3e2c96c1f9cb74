#include "device/allocations.h"

#include <stdio.h>

#include "borrow/guard.h"
#include "borrow/memory.h"
#include "spool/spool.h"

/* A treap, because tsearch would allocate: sorted by address, and balanced by the address's hash. */
struct node {
  struct allocation allocation;
  struct node *children[2];
};

static struct node *root;
static uint64_t bytes_in_use[DP_MAX_DEVICES];

static uint64_t priority(const struct node *node) { return hash_pair(node->allocation.start, 0); }

/* Overlapping allocations are equal, so a probe of one byte finds the one that holds it. */
static int compare(const struct allocation *a, const struct allocation *b) {
  if (a->device != b->device) return a->device < b->device ? -1 : 1;
  if (a->start + larger(a->bytes, 1) <= b->start) return -1;
  return b->start + larger(b->bytes, 1) <= a->start;
}

/* The link that holds it, or where it would go. */
static struct node **find(const struct allocation *probe) {
  struct node **link = &root;
  for (int order; *link && (order = compare(probe, &(*link)->allocation));) link = &(*link)->children[order > 0];
  return link;
}

static void insert(struct node *fresh) {
  struct node **link = &root, **ends[] = {&fresh->children[0], &fresh->children[1]};
  while (*link && priority(*link) > priority(fresh)) {
    link = &(*link)->children[compare(&fresh->allocation, &(*link)->allocation) > 0];
  }
  for (struct node *rest = *link; rest;) {
    bool is_later = compare(&rest->allocation, &fresh->allocation) > 0;
    *ends[is_later] = rest;
    ends[is_later] = &rest->children[!is_later];
    rest = *ends[is_later];
  }
  *ends[0] = *ends[1] = NULL;
  *link = fresh;
}

static void remove_at(struct node **link) {
  struct node *gone = *link, *sides[] = {gone->children[0], gone->children[1]};
  while (sides[0] && sides[1]) {
    bool side = priority(sides[1]) > priority(sides[0]);
    *link = sides[side];
    link = &sides[side]->children[!side];
    sides[side] = *link;
  }
  *link = sides[0] ? sides[0] : sides[1];
  if ((uint64_t)gone->allocation.device < DP_MAX_DEVICES)
    bytes_in_use[gone->allocation.device] -= gone->allocation.bytes;
  memory_give_back(gone);
}

void device_allocated(const struct operation *operation) {
  LOCKED;
  int64_t device = operation->device;
  struct node *fresh = operation->device_address ? memory_take(sizeof *fresh) : NULL;
  if (!fresh) return;
  fresh->allocation = (struct allocation){
      device, (uintptr_t)operation->device_address, operation->bytes, operation->parent, operation->model, ""};
  snprintf(fresh->allocation.name, VARIABLE_NAME_SIZE, "%s", operation->name ? operation->name : "");
  /* Whatever lay there was freed unseen, as when a device shuts down. */
  for (struct node **stale; *(stale = find(&fresh->allocation));) remove_at(stale);
  insert(fresh);
  if ((uint64_t)device >= DP_MAX_DEVICES || !spool.process) return;
  uint64_t *peak = &spool.process->device_peak_bytes[device];
  *peak = larger(*peak, bytes_in_use[device] += operation->bytes);
}

struct allocation device_allocation_at(int64_t device, const void *address) {
  LOCKED;
  const struct node *found = *find(&(struct allocation){.device = device, .start = (uintptr_t)address});
  return found ? found->allocation : (struct allocation){0};
}

void device_released(int64_t device, const void *address) {
  LOCKED;
  struct node **found = find(&(struct allocation){.device = device, .start = (uintptr_t)address});
  if (*found) remove_at(found);
}
