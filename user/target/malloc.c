/* Walks the lists of free chunks side by side, so that one read takes a step on each. */
#include "target/malloc.h"

#include "base/time.h"
#include "target/malloc_arenas.h"
#include "target/resident.h"

#define LISTS_AT_ONCE 512
#define TRIES 4
/* A list that keeps changing under the walk is left out if it seems no longer than this. */
#define SHORT_LIST_CHUNKS 1000
#define LEAST_CHUNK_BYTES 32
#define SURVEYS 5
#define AGREEING_PARTS 50

struct chunk_head {
	uint64_t size;
	vaddr_t next, previous;
};

struct free_list {
	vaddr_t first_at; /* in its arena: the pointer to the first chunk */
	vaddr_t head; /* 0 for a fast bin, which is linked one way */
	vaddr_t at, previous; /* `at` is 0 until that pointer is read */
	uint64_t chunks, bytes, resident;
	vaddr_t last; /* as its arena had it; 0 for a fast bin */
	unsigned tries;
};

struct walk {
	struct mem *mem;
	struct malloc_arenas arenas;
	VEC(uint64_t *) pages; /* for each range, a bit for each page that is resident */
	VEC(struct free_list) lists;
	struct malloc_survey *survey;
	bool is_disturbed;
};

static const struct address_range *range_of(const struct walk *w, vaddr_t address)
{
	return bsearch(&address, w->arenas.ranges.items, w->arenas.ranges.len,
		       sizeof(struct address_range), address_against_range);
}

static uint64_t resident_within(const struct walk *w, const struct address_range *range,
				vaddr_t start, vaddr_t end)
{
	const uint64_t *bits = w->pages.items[range - w->arenas.ranges.items];
	uint64_t bytes = 0;

	for (vaddr_t at = start, next; at < end; at = next) {
		uint64_t page = at / MEM_PAGE - range->start / MEM_PAGE;

		next = MIN(at / MEM_PAGE * MEM_PAGE + MEM_PAGE, end);
		bytes += (bits[page / 64] >> page % 64 & 1) * (next - at);
	}
	return bytes;
}

static int read_pages(struct walk *w, int pagemap, uint64_t deadline_ns)
{
	vec_for_each(range, &w->arenas.ranges) {
		uint64_t pages = howmany(range->end, MEM_PAGE) - range->start / MEM_PAGE;

		if (range > w->arenas.ranges.items && range->start < range[-1].end)
			return -EBADMSG;
		vec_push(&w->pages, xcalloc(pages / 64 + 1, sizeof(uint64_t)));
		TRY(resident_pages(pagemap, range->start, pages, deadline_ns,
				   *vec_last(&w->pages)));
		w->survey->bytes += range->end - range->start;
		w->survey->resident += resident_within(w, range, range->start, range->end);
	}
	return 0;
}

static void add_lists(struct walk *w, const struct malloc_arena *arena)
{
	const struct malloc_state *state = &arena->state;

	w->survey->free += arena->top_end - state->top;
	w->survey->free_resident +=
		resident_within(w, range_of(w, arena->top_end - 1), state->top, arena->top_end);
	for (size_t i = 0; i < FAST_BINS; i++)
		if (state->fast_bins[i])
			vec_push(&w->lists,
				 (struct free_list){ arena->address + 8 * i +
						     offsetof(struct malloc_state, fast_bins) });
	for (size_t i = 0; i < BINS; i++) {
		vaddr_t head = malloc_bin_head(arena->address, i);

		if (state->bins[i].first != head)
			vec_push(&w->lists, (struct free_list){ head + 16, head, 0, head,
								.last = state->bins[i].last });
	}
}

/* From glibc 2.32 on, a link of a fast bin is mixed with its own address. */
static vaddr_t next_in_fast_bin(const struct walk *w, vaddr_t chunk, vaddr_t link)
{
	return !link || (link % 16 == 0 && range_of(w, link)) ? link : link ^ (chunk + 16) >> 12;
}

/* False if the chunk is not on the list, as when it has just been allocated. */
static bool take_chunk(const struct walk *w, struct free_list *list, const struct chunk_head *chunk)
{
	const struct address_range *range = range_of(w, list->at);
	uint64_t bytes = chunk->size / 16 * 16;

	if (!range || bytes < LEAST_CHUNK_BYTES || bytes > range->end - list->at ||
	    (list->head && chunk->previous != list->previous) || list->bytes > w->survey->bytes)
		return false;
	list->chunks++;
	list->bytes += bytes;
	list->resident += resident_within(w, range, list->at, list->at + bytes);
	list->previous = list->at;
	list->at = list->head ? chunk->next : next_in_fast_bin(w, list->at, chunk->next);
	return true;
}

/* `read` is NULL if that failed. Returns 1 if the list goes on, and 0 at its end. */
static int step(struct walk *w, struct free_list *list, const struct chunk_head *read)
{
	bool is_sound = read && (!list->at || take_chunk(w, list, read));

	if (is_sound && !list->chunks)
		list->at = read->size;
	if (is_sound && list->at == list->head) {
		w->is_disturbed |= list->head && list->previous != list->last;
		w->survey->free += list->bytes;
		w->survey->free_resident += list->resident;
		return 0;
	}
	if (is_sound && list->at % 16 == 0 && range_of(w, list->at))
		return 1;
	w->is_disturbed = true;
	if (list->tries + 1 == TRIES)
		return list->chunks > SHORT_LIST_CHUNKS ? -EBADMSG : 0;
	*list = (struct free_list){ list->first_at, list->head, 0, list->head,
				    .tries = list->tries + 1 };
	return 1;
}

/* Takes a step on each of the last lists, and drops those that end. */
static int step_some(struct walk *w)
{
	size_t count = MIN(w->lists.len, LISTS_AT_ONCE), kept = w->lists.len - count;
	struct free_list *lists = w->lists.items + kept;
	struct chunk_head heads[LISTS_AT_ONCE];
	struct mem_span spans[LISTS_AT_ONCE] = { 0 };
	long filled;

	for (size_t i = 0; i < count; i++)
		spans[i] = MEM_SPAN(lists[i].at ? lists[i].at + 8 : lists[i].first_at, heads[i]);
	filled = w->mem->read(w->mem, spans, count);
	if (filled < 0)
		return (int)filled;
	for (long i = 0; i < (long)count; i++) {
		int goes_on = i > filled ? 1 : step(w, &lists[i], i < filled ? &heads[i] : NULL);

		TRY(goes_on);
		if (goes_on)
			w->lists.items[kept++] = lists[i];
	}
	w->lists.len = kept;
	return 0;
}

static int take(struct walk *w, struct source *source, int pagemap, vaddr_t allocated,
		uint64_t deadline_ns)
{
	TRY(malloc_arenas_find(source, &w->arenas));
	if (!range_of(w, allocated))
		return -ENOTSUP;
	*w->survey = (struct malloc_survey){ w->arenas.all.len, .mapped = w->arenas.mapped };
	TRY(read_pages(w, pagemap, deadline_ns));
	vec_for_each(arena, &w->arenas.all)
		add_lists(w, arena);
	while (w->lists.len)
		TRY(time_now_ns() < deadline_ns ? step_some(w) : -ETIMEDOUT);
	return w->survey->free <= w->survey->bytes &&
			       w->survey->free_resident <= w->survey->resident ?
		       0 :
		       -EBADMSG;
}

/* Returns 1 if a list changed meanwhile. */
static int survey_once(struct source *source, int pagemap, vaddr_t allocated, uint64_t deadline_ns,
		       struct malloc_survey *survey)
{
	struct walk w = { &source->mem, .survey = survey };
	int ret = take(&w, source, pagemap, allocated, deadline_ns);

	vec_for_each(bits, &w.pages)
		free(*bits);
	vec_free(&w.pages);
	vec_free(&w.lists);
	vec_free(&w.arenas.all);
	vec_free(&w.arenas.ranges);
	return ret ?: w.is_disturbed;
}

/* One call of malloc can move thousands of chunks to lists that the walk has passed. */
int malloc_survey(struct source *source, int pagemap, vaddr_t allocated, uint64_t deadline_ns,
		  struct malloc_survey *survey)
{
	uint64_t earlier = UNKNOWN;

	for (int i = 0; i < SURVEYS; i++) {
		int ret = survey_once(source, pagemap, allocated, deadline_ns, survey);

		if (ret <= 0 && ret != -EBADMSG && ret != -EFAULT)
			return ret == -E2BIG ? -ENOTSUP : ret;
		if (ret > 0 && MAX(earlier, survey->free) - MIN(earlier, survey->free) <=
				       survey->bytes / AGREEING_PARTS + MIB)
			return 0;
		earlier = ret > 0 ? survey->free : UNKNOWN;
	}
	return -ENOTSUP;
}
