#include "gc/offsets.h"

#define USUAL_CARD_BYTES 512
#define NO_START 0xff
/* An entry of a card's words + n says to look 16 to the power of n cards earlier. */
#define SKIP_BITS 4
#define MAX_SKIP_POWER 13

struct offset_table offset_table_at(const struct vm *vm, vaddr_t bytes, vaddr_t covered)
{
	uint64_t card_bytes = vm_flag(vm, "GCCardSizeInBytes", VM_FLAG_INT);
	uint32_t shift = __builtin_ctzll(card_bytes >= 128 && card_bytes <= KIB ? card_bytes :
										  USUAL_CARD_BYTES);

	return (struct offset_table){ bytes - (covered >> shift), shift };
}

static int find_backward(const struct offset_table *table, struct mem *mem, vaddr_t at,
			 vaddr_t *start)
{
	uint64_t card_words = (1ULL << table->shift) / 8;

	for (uint64_t card = at >> table->shift; card << table->shift > *start;) {
		uint8_t entry;

		TRY(mem_u8(mem, table->base + card, &entry));
		if (entry < card_words) {
			*start = MAX(*start, (card << table->shift) - 8ULL * entry);
			break;
		}
		if (entry - card_words > MAX_SKIP_POWER)
			return -EBADMSG;
		card -= MIN(card, 1ULL << SKIP_BITS * (entry - card_words));
	}
	return 0;
}

static int find_forward(const struct offset_table *table, struct mem *mem, vaddr_t at,
			vaddr_t *start)
{
	uint64_t first = *start >> table->shift, end = at >> table->shift;
	uint8_t entries[MEM_PAGE];

	for (size_t count = 64; end > first; end -= count, count = sizeof(entries)) {
		count = MIN(count, end - first);
		TRY(mem_read(mem, table->base + end - count, entries, count));
		for (size_t i = count; i--;) {
			if (entries[i] == NO_START)
				continue;
			if (8ULL * entries[i] >> table->shift)
				return -EBADMSG;
			*start = MAX(*start,
				     ((end - count + i) << table->shift) + 8ULL * entries[i]);
			return 0;
		}
	}
	return 0;
}

int offset_table_find(const struct offset_table *table, struct mem *mem, vaddr_t at, vaddr_t *start)
{
	if (!table->base)
		return 0;
	return (table->forward ? find_forward : find_backward)(table, mem, at, start);
}
