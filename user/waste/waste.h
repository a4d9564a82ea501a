/* Finds the reached memory that a change to a field would save. docs/waste.md has the rules. */
#pragma once

#include "waste/findings.h"

/*
 * Takes the sites of a graph whose blocks have digests and sizes for values, once their holders are
 * known. Fills both lists as waste_findings_list() does. `unread_bytes` gets those of the arrays
 * that have no digest.
 */
int waste_find(const struct sites *sites, struct waste_list *list, waste_examples *examples,
	       uint64_t *unread_bytes) must_check;
