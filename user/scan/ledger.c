#include "scan/ledger.h"

void part_free(struct part *part)
{
	vec_free(&part->tallies);
	vec_free(&part->marks);
	vec_free(&part->hits);
	vec_free(&part->ranges);
	vec_free(&part->vacancies);
	vec_free(&part->lots);
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct address_range *)a)->start,
		       ((const struct address_range *)b)->start);
}

void part_absorb(struct part *part, struct part *found)
{
	address_ranges before = part->vacancies;

	vec_for_each(tally, &found->tallies)
		vec_push(&part->tallies, *tally);
	vec_for_each(mark, &found->marks)
		vec_push(&part->marks, *mark);
	vec_for_each(range, &found->ranges)
		vec_push(&part->ranges, *range);
	vec_sort(&part->ranges, by_start);
	vec_for_each(lot, &found->lots)
		vec_push(&part->lots, *lot);
	part->vacancies = found->vacancies;
	part->outdated = false;
	part->approximate |= found->approximate;
	found->vacancies = before;
	part_free(found);
}

/* A region's last block grows with the region, so a part gives it up if it is vacant. */
static void reopen(struct part *part, vaddr_t old_top)
{
	if (part->landing == old_top && part->vacancies.len &&
	    vec_last(&part->vacancies)->end == part->landing) {
		part->landing = part->vacancies.items[--part->vacancies.len].start;
		if (part->landing == part->first)
			part->landing = 0;
	}
	part->outdated = part->vacancies.len;
}

/* Drops the parts that were emptied by setting their landing to 0. */
static bool sweep(struct ledger *ledger)
{
	size_t kept = 0, before = ledger->parts.len;

	vec_for_each(part, &ledger->parts) {
		if (part->landing)
			ledger->parts.items[kept++] = *part;
		else
			part_free(part);
	}
	ledger->parts.len = kept;
	return kept < before;
}

void ledgers_free(ledgers *all)
{
	vec_for_each(ledger, all) {
		vec_for_each(part, &ledger->parts)
			part_free(part);
		vec_free(&ledger->parts);
	}
	vec_free(all);
}

void ledgers_carry_over(ledgers *all, const struct heap_view *view)
{
	ledgers before = *all;
	size_t at = 0;

	*all = (ledgers){ 0 };
	vec_for_each(region, &view->regions) {
		struct ledger ledger = { region->start, region->stamp, region->top };
		vaddr_t old_top = 0;

		while (at < before.len && before.items[at].start < region->start)
			at++;
		if (at < before.len && before.items[at].start == region->start &&
		    before.items[at].stamp == region->stamp) {
			ledger.parts = before.items[at].parts;
			old_top = before.items[at].top;
			before.items[at] = (struct ledger){ 0 };
		}
		vec_for_each(part, &ledger.parts) {
			if (part->fleeting || part->landing > region->top)
				part->landing = 0;
			reopen(part, old_top);
		}
		sweep(&ledger);
		vec_push(all, ledger);
	}
	ledgers_free(&before);
}

bool ledgers_drop_unloaded(ledgers *all, struct classes *classes)
{
	bool any = false;

	vec_for_each(ledger, all) {
		vec_for_each(part, &ledger->parts) {
			if (part->skipped_bytes)
				part->landing = 0;
			vec_for_each(tally, &part->tallies)
				if (classes_at(classes, tally->class)->unloaded)
					part->landing = 0;
			vec_for_each(hit, &part->hits)
				if (classes_at(classes, hit->class)->unloaded)
					part->landing = 0;
		}
		any |= sweep(ledger);
	}
	return any;
}

static int by_first(const void *a, const void *b)
{
	return COMPARE(((const struct part *)a)->first, ((const struct part *)b)->first);
}

void ledger_find_gaps(struct ledger *ledger, vaddr_t top, address_ranges *gaps)
{
	vaddr_t at = ledger->start;

	gaps->len = 0;
	vec_sort(&ledger->parts, by_first);
	vec_for_each(part, &ledger->parts) {
		if (part->first < at || !part->landing) {
			part->landing = 0;
			continue;
		}
		if (part->first > at)
			vec_push(gaps, (struct address_range){ at, part->first });
		at = part->landing;
	}
	if (at < top)
		vec_push(gaps, (struct address_range){ at, top });
	sweep(ledger);
}

vaddr_t ledger_settle(struct ledger *ledger, vaddr_t top)
{
	autovec address_ranges gaps = { 0 };

	ledger_find_gaps(ledger, top, &gaps);
	if (!gaps.len)
		return top;
	vec_for_each(part, &ledger->parts)
		if (part->first > gaps.items[0].start)
			part->landing = 0;
	sweep(ledger);
	return gaps.items[0].start;
}
