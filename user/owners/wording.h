/* Puts a finding into the terms of a capture. */
#pragma once

#include "owners/sites.h"

/* A site, and what it has of a finding, with direct buffers. */
struct finding_part {
	uint32_t site;
	uint64_t weight;
};

struct finding {
	const char *fields[MAX_HOLDERS]; /* frames, sorted */
	size_t field_count;
	VEC(struct finding_part) parts;
	struct finding_part inner; /* its site is 0 if there is none */
	uint32_t dead_loaders; /* a site within it that has half of it, or 0 */
	uint64_t bytes, direct_bytes, shared_bytes, soft_bytes;
};

struct capture_owner wording_of(const struct sites *sites, const struct finding *finding);
