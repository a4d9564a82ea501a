/*
 * Decides which sites can be named as owners. Of 20,000 sessions the answer is the map that has
 * them, and not a field of each; nor is it the server that has the map. docs/live.md has the rules.
 */
#pragma once

#include "owners/sites.h"

/* Sets each site's level. A shared site may get another from holders_find(). */
void levels_set(struct sites *sites);
