#pragma once

#include "snapshot/copier.h"

/*
 * Zeroes all of the copy in hand but its objects' headers and references. That includes what lies
 * between them, since dead objects have secrets too.
 */
void copier_redact(struct copier *c);
