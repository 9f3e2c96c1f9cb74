/* A word is a symbol, which programs repeat and so can be predicted, and a number, which is mostly small. Four bits say
 * in which form each is stored. All that is here is part of the format, the hashes and the tables' sizes too. */
#include "seal/packing.h"

#include <string.h>

enum { CONTEXT_BITS = 11, SEEN_BITS = 8, VALUE_CONTEXT_BITS = 9, FORM_BITS = 2 };
enum symbol_form { PREDICTED, SEEN, OTHER_DETAIL, SPELLED };
enum value_form { AS_IN_CONTEXT, SHORT_STEP, LONG_STEP, WHOLE };

static const uint8_t symbol_sizes[] = {[PREDICTED] = 0, [SEEN] = 1, [OTHER_DETAIL] = 2, [SPELLED] = 5};
static const uint8_t value_sizes[] = {[AS_IN_CONTEXT] = 0, [SHORT_STEP] = 1, [LONG_STEP] = 3, [WHOLE] = 7};
static const uint8_t tick_sizes[] = {0, 1, 2, 4};

#define SITE_MASK (LOW_BITS(DP_SITE_BITS) << DP_SITE_SHIFT)
#define DETAIL_MASK (LOW_BITS(DP_DETAIL_BITS) << DP_DETAIL_SHIFT)

/* What both sides have learnt from the block so far. */
struct model {
  uint64_t predicted[1 << CONTEXT_BITS];
  uint64_t seen[1 << SEEN_BITS];
  uint64_t value_in_context[1 << VALUE_CONTEXT_BITS];
  uint64_t last_value[256 - DP_FIRST_FIELD];
};

struct context {
  uint64_t site;  /* of the last event, where it lies in a word */
  uint32_t kinds; /* the low bytes of the last four words */
};

static size_t hash(uint64_t key, int bits) { return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits); }
static size_t hash_context(struct context context, int bits) { return hash(context.site << 24 | context.kinds, bits); }
static bool is_field(uint64_t word) { return word & DP_FIRST_FIELD; }

/* Sites are numbered as they first run, so a step from the last site repeats more often than a site does. */
static uint64_t with_site(uint64_t word, uint64_t site) { return (word & ~SITE_MASK) | (site & SITE_MASK); }

/* Small steps in either direction become small numbers. */
static uint64_t fold_sign(uint64_t step) { return step << 1 ^ -(step >> 63); }
static uint64_t unfold_sign(uint64_t number) { return number >> 1 ^ -(number & 1); }

static size_t forms_size(size_t count) { return (count + 1) / 2; }

/* Writes eight bytes, of which `size` count. */
static uint8_t *put(uint8_t *at, uint64_t number, size_t size) {
  memcpy(at, &number, sizeof number);
  return at + size;
}

size_t dualprof_pack(const uint64_t *words, size_t count, uint64_t *packed) {
  struct model model = {0};
  struct context context = {0};
  uint8_t *forms = (uint8_t *)(packed + 1), *at = forms + forms_size(count);
  packed[0] = DP_PACKED | (uint64_t)count << DP_VALUE_SHIFT;
  memset(forms, 0, forms_size(count));
  for (size_t i = 0; i < count; i++) {
    uint64_t word = words[i];
    uint64_t symbol = is_field(word) ? (uint8_t)word : with_site(word & LOW_BITS(DP_DELTA_SHIFT), word - context.site);
    uint64_t *predicted = &model.predicted[hash_context(context, CONTEXT_BITS)];
    unsigned symbol_form = PREDICTED, number_form = 0;
    if (symbol != *predicted) {
      size_t place = hash(symbol, SEEN_BITS);
      symbol_form = model.seen[place] == symbol ? SEEN : (symbol ^ *predicted) & ~DETAIL_MASK ? SPELLED : OTHER_DETAIL;
      uint64_t stored = symbol_form == SEEN ? place : symbol_form == SPELLED ? symbol : symbol >> DP_DETAIL_SHIFT;
      at = put(at, stored, symbol_sizes[symbol_form]);
      *predicted = model.seen[place] = symbol;
    }
    context.kinds = context.kinds << 8 | (uint8_t)word;
    if (is_field(word)) {
      uint64_t *in_context = &model.value_in_context[hash_context(context, VALUE_CONTEXT_BITS)];
      uint64_t *last = &model.last_value[(uint8_t)word - DP_FIRST_FIELD];
      uint64_t value = word >> DP_VALUE_SHIFT, step = fold_sign(value - *last);
      number_form = value == *in_context ? AS_IN_CONTEXT : step >> 24 ? WHOLE : step >> 8 ? LONG_STEP : SHORT_STEP;
      at = put(at, number_form == WHOLE ? value : step, value_sizes[number_form]);
      *in_context = *last = value;
    } else {
      uint64_t ticks = word >> DP_DELTA_SHIFT;
      number_form = (ticks > 0) + (ticks > UINT8_MAX) + (ticks > UINT16_MAX);
      at = put(at, ticks, tick_sizes[number_form]);
      context.site = word & SITE_MASK;
    }
    forms[i / 2] |= (uint8_t)((symbol_form << FORM_BITS | number_form) << i % 2 * 4);
  }
  put(at, 0, 0);
  return round_up((size_t)(at - (uint8_t *)packed), sizeof *packed) / sizeof *packed;
}

struct input {
  const uint8_t *bytes;
  size_t at; /* passes `size` if the input is too short */
  size_t size;
};

/* Reads the eight bytes that end with those wanted: the header lies before them, but nothing need follow. */
static uint64_t take(struct input *input, size_t size) {
  uint64_t number;
  input->at += size;
  memcpy(&number, input->bytes + smaller(input->at, input->size) - sizeof number, sizeof number);
  return number >> 8 >> (56 - 8 * size);
}

bool dualprof_unpack(const uint64_t *packed, size_t size, uint64_t *words, size_t count) {
  struct input input = {(const uint8_t *)packed, sizeof *packed + forms_size(count), size * sizeof *packed};
  if (input.at > input.size || packed[0] != (DP_PACKED | (uint64_t)count << DP_VALUE_SHIFT)) return false;
  struct model model = {0};
  struct context context = {0};
  const uint8_t *forms = (const uint8_t *)(packed + 1);
  for (size_t i = 0; i < count; i++) {
    unsigned both = forms[i / 2] >> i % 2 * 4 & 15, symbol_form = both >> FORM_BITS;
    unsigned number_form = both & LOW_BITS(FORM_BITS);
    uint64_t *predicted = &model.predicted[hash_context(context, CONTEXT_BITS)], symbol = *predicted;
    if (symbol_form != PREDICTED) {
      uint64_t stored = take(&input, symbol_sizes[symbol_form]);
      symbol = symbol_form == SEEN      ? model.seen[stored]
               : symbol_form == SPELLED ? stored
                                        : (symbol & ~DETAIL_MASK) | stored << DP_DETAIL_SHIFT;
      *predicted = model.seen[hash(symbol, SEEN_BITS)] = symbol;
    }
    context.kinds = context.kinds << 8 | (uint8_t)symbol;
    if (is_field(symbol)) {
      uint64_t *in_context = &model.value_in_context[hash_context(context, VALUE_CONTEXT_BITS)];
      uint64_t *last = &model.last_value[(uint8_t)symbol - DP_FIRST_FIELD];
      uint64_t stored = take(&input, value_sizes[number_form]);
      uint64_t value = number_form == AS_IN_CONTEXT ? *in_context
                       : number_form == WHOLE       ? stored
                                                    : *last + unfold_sign(stored);
      *in_context = *last = value;
      words[i] = value << DP_VALUE_SHIFT | (uint8_t)symbol;
    } else {
      context.site = (symbol + context.site) & SITE_MASK;
      words[i] = with_site(symbol, context.site) | take(&input, tick_sizes[number_form]) << DP_DELTA_SHIFT;
    }
  }
  return round_up(input.at, sizeof *packed) == input.size;
}
