/* Chooses the owners among the sites, and words them. */
#pragma once

#include "owners/sites.h"

/* Needs the levels and the holders. Fills an empty list, and sets the sites' `owner`. */
void findings_list(struct sites *sites, owner_list *owners);
