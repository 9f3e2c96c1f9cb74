#include "export/btree.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum page_type { INTERIOR = 5, LEAF = 13 };
enum {
  PAGE_COUNT_AT = 28,
  LOCKING_PAGE = (1 << 30) / SQLITE_PAGE + 1, /* never used */
  LEAF_HEADER = 8,
  INTERIOR_HEADER = 12,
  POINTER = 2,
  PAGE_NUMBER = 4,
  MAX_CHILDREN = (SQLITE_PAGE - INTERIOR_HEADER) / (POINTER + PAGE_NUMBER + MAX_VARINT),
  MAX_LOCAL = SQLITE_PAGE - 35,
  MIN_LOCAL = (SQLITE_PAGE - 12) * 32 / 255 - 23,
  OVERFLOW_ROOM = SQLITE_PAGE - PAGE_NUMBER,
};

static void put_16(uint8_t *at, size_t number) { memcpy(at, &(uint16_t){htobe16((uint16_t)number)}, 2); }
static void put_32(uint8_t *at, uint32_t number) { memcpy(at, &(uint32_t){htobe32(number)}, 4); }

static void write_at(struct btree *tree, const uint8_t *bytes, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size && !tree->error;) {
    ssize_t written = pwrite(tree->file, bytes + done, size - done, (off_t)(offset + done));
    if (written < 0 && errno != EINTR) tree->error = errno;
    done += written < 0 ? 0 : (size_t)written;
  }
}

static void write_page(struct btree *tree, const uint8_t *page, uint32_t number) {
  write_at(tree, page, SQLITE_PAGE, (uint64_t)(number - 1) * SQLITE_PAGE);
}

static uint32_t new_page(struct btree *tree) { return tree->pages += tree->pages + 1 == LOCKING_PAGE ? 2 : 1; }

static uint8_t *new_cell(struct btree *tree, size_t header, size_t size) {
  tree->cell_bytes += size;
  put_16(tree->page + header + POINTER * tree->cells++, SQLITE_PAGE - tree->cell_bytes);
  return tree->page + SQLITE_PAGE - tree->cell_bytes;
}

static uint32_t close_page(struct btree *tree, enum page_type type, uint32_t number) {
  tree->page[0] = type;
  put_16(tree->page + 3, tree->cells);
  put_16(tree->page + 5, SQLITE_PAGE - tree->cell_bytes);
  write_page(tree, tree->page, number);
  memset(tree->page, 0, SQLITE_PAGE);
  tree->cells = tree->cell_bytes = 0;
  return number;
}

static void close_leaf(struct btree *tree) {
  struct child leaf = {close_page(tree, LEAF, new_page(tree)), tree->rows};
  if (tree->leaf_count % MAX_CHILDREN == 0) {
    struct child *more = realloc(tree->leaves, (tree->leaf_count + MAX_CHILDREN) * sizeof *more);
    if (more) tree->leaves = more;
    if (!more) tree->error = ENOMEM;
  }
  if (!tree->error) tree->leaves[tree->leaf_count++] = leaf;
}

/* Answers the first page of the chain. */
static uint32_t write_overflow(struct btree *tree, const uint8_t *bytes, size_t size) {
  uint32_t first = new_page(tree);
  for (size_t done = 0; done < size; done += OVERFLOW_ROOM) {
    uint8_t page[SQLITE_PAGE] = {0};
    uint32_t number = tree->pages;
    put_32(page, size - done > OVERFLOW_ROOM ? new_page(tree) : 0);
    memcpy(page + PAGE_NUMBER, bytes + done, smaller(size - done, OVERFLOW_ROOM));
    write_page(tree, page, number);
  }
  return first;
}

void btree_add(struct btree *tree, const uint8_t *record, size_t size) {
  size_t local = size <= MAX_LOCAL ? size : MIN_LOCAL + (size - MIN_LOCAL) % OVERFLOW_ROOM;
  if (local > MAX_LOCAL) local = MIN_LOCAL;
  uint8_t head[2 * MAX_VARINT];
  size_t head_size = put_varint(head, size);
  head_size += put_varint(head + head_size, tree->rows + 1);
  size_t cell_size = head_size + local + (local < size ? PAGE_NUMBER : 0);
  if (LEAF_HEADER + POINTER * (tree->cells + 1) + tree->cell_bytes + cell_size > SQLITE_PAGE) close_leaf(tree);
  uint8_t *cell = new_cell(tree, LEAF_HEADER, cell_size);
  memcpy(cell, head, head_size);
  memcpy(cell + head_size, record, local);
  if (local < size) put_32(cell + head_size + local, write_overflow(tree, record + local, size - local));
  tree->rows++;
}

static struct child write_parent(struct btree *tree, const struct child *children, size_t count, uint32_t number) {
  for (size_t i = 0; i + 1 < count; i++) {
    uint8_t cell[PAGE_NUMBER + MAX_VARINT];
    put_32(cell, children[i].page);
    size_t size = PAGE_NUMBER + put_varint(cell + PAGE_NUMBER, children[i].last_row);
    memcpy(new_cell(tree, INTERIOR_HEADER, size), cell, size);
  }
  put_32(tree->page + LEAF_HEADER, children[count - 1].page);
  return (struct child){close_page(tree, INTERIOR, number), children[count - 1].last_row};
}

/* Children are dealt evenly, since no parent may have only one. */
static void write_interior(struct btree *tree) {
  struct child *level = tree->leaves;
  size_t count = tree->leaf_count;
  while (count > MAX_CHILDREN) {
    size_t parents = (count + MAX_CHILDREN - 1) / MAX_CHILDREN;
    for (size_t i = 0; i < parents; i++) {
      size_t first = count * i / parents;
      level[i] = write_parent(tree, level + first, count * (i + 1) / parents - first, new_page(tree));
    }
    count = parents;
  }
  write_parent(tree, level, count, tree->root);
}

struct btree *dualprof_table_begin(int file, uint32_t root) {
  struct btree *tree = calloc(1, sizeof *tree);
  if (!tree) return NULL;
  tree->file = file;
  tree->root = root;
  tree->pages = (uint32_t)(lseek(file, 0, SEEK_END) / SQLITE_PAGE);
  return tree;
}

int dualprof_table_end(struct btree *tree) {
  if (tree->leaf_count == 0) {
    close_page(tree, LEAF, tree->root);
  } else {
    close_leaf(tree);
    write_interior(tree);
  }
  uint8_t pages[PAGE_NUMBER];
  put_32(pages, tree->pages);
  write_at(tree, pages, sizeof pages, PAGE_COUNT_AT);
  int error = tree->error;
  free(tree->leaves);
  free(tree);
  return error;
}
