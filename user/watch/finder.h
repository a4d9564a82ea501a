/* Which processes are worth a look for a JVM, at one stat() for each of the others. */
#pragma once

#include "base/map.h"
#include "target/identity.h"

/* All zeroes is a new one. */
struct finder {
	struct map found_jvms; /* of each process with several threads: in how many rounds */
	bool has_begun;
};

/*
 * In the first round, every process with several threads. Later, one in the second round that sees
 * it, which spares those that hardly live; then in the fourth, the eighth and so on, since a JVM
 * can be slow to start, or be loaded late.
 */
pid_list finder_round(struct finder *finder);
