/* Finds the fields that hold the objects of each shared site, from the walk's sample of those. */
#pragma once

#include "owners/sites.h"

/* Needs the levels. A site that lies below its main holder becomes a part of that. */
void holders_find(struct sites *sites);
