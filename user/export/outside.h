/* What a capture says of the memory outside the heap, for any format to show. */
#pragma once

#include "export/view.h"

/*
 * A capture with nothing but the paths, which weigh what their buffers have outside the heap. It
 * borrows the frames, so only its list of paths is to be freed.
 */
struct capture outside_weighed(const struct capture *capture, enum buffer_kind kind);

/* For struct view. */
void outside_build_direct(const struct capture *capture, struct row *root);
void outside_build_mapped(const struct capture *capture, struct row *root);

/* The owner or root that holds the most of a group's loaders, and how many if not all; to free, or
 * NULL. */
char *outside_loader_holder(const struct capture *capture, const struct loader_group *group);

/* Something large, and its holder. The texts are printable. */
struct finding {
	const char *where; /* "native" or "metaspace" */
	uint64_t bytes, count;
	char *holder, *what;
};

typedef VEC(struct finding) findings;

/* From a trace: up to `most`, with the largest of each kind before any second. Largest first. */
findings outside_findings(const struct capture *capture, size_t most);

/* The same, less what the owners tell. The holder of dead loaders, which they name, is "". */
findings outside_findings_beside_owners(const struct capture *capture, size_t most);
void findings_free(findings *all);
