/* Heaps to test with. Each function fills an empty one. */
#pragma once

#include "model_heap.h"

#define ITEM_WORDS 8

/*
 * Object N is the only one of class N, which is named "app.CN", with the fields "f0" and up. So no
 * two edges of different objects have one frame, and nothing folds in the trees.
 */
void model_roll(struct model_heap *heap, unsigned seed, uint32_t count);

/*
 * The rest are too large for the reference algorithm, and return each object's immediate dominator
 * as their shape gives it: MODEL_NULL for the root. The caller frees those.
 */

/* In "static app.Shop.QUEUE". With links back, the list has its last entry too. */
uint32_t *model_list(struct model_heap *heap, uint32_t length, bool has_links_back);

/* A list in "static app.Shop.QUEUE", whose items are the values of "static app.Shop.BY_ID". */
uint32_t *model_queue_and_map(struct model_heap *heap, uint32_t items);
