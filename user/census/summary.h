/* Turns what a scan found into a capture. */
#pragma once

#include "census/census.h"
#include "census/counts.h"
#include "heap/scan.h"

struct summary {
	struct scan_ctx *scan;
	const struct heap_listing *listing;
	int cut_short; /* 0, -ETIMEDOUT or -ENOMEM */
	uint64_t bytes_read, collections;
	bool skips_young; /* see job_queue */
};

/* The heap, its generations and regions, and the scan's quality: all but what counts objects. */
void summary_of_heap(const struct summary *summary, const char *scope, struct capture *capture);

/* Adds the note, if any, for why a scan was cut short. */
void summary_of_ending(const struct scan_ctx *scan, int cut_short, struct capture *capture);

/* Figures by class id. All zeroes is an empty one. */
typedef VEC(struct class_share) class_totals;

void class_totals_add(class_totals *totals, uint32_t id, uint64_t instances, uint64_t bytes);

/*
 * Fills in the classes and the fillers from the totals of each generation. Returns each class id's
 * index in capture.classes, or NO_INDEX, for the caller to free.
 */
uint32_t *summary_of_classes(struct classes *classes,
			     const class_totals by_generation[MAX_GENERATIONS],
			     struct capture *capture);

/* The totals as shares of the capture's classes. */
class_shares summary_shares(const class_totals *totals, const uint32_t *indexes);

/* Drops the segments that are not proved, and says what the rest leave out or in doubt. */
void summary_of_coverage(const struct summary *summary, heap_counts *all, struct capture *capture);

void summary_of_census(const struct summary *summary, heap_counts *all,
		       const struct census_options *options, struct capture *capture);
