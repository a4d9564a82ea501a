/* What a history keeps of an owner beside its size. */
#pragma once

#include "model/digest.h"

/* Fills one for each of the capture's first `count` owners. */
void owner_details_of(const struct capture *capture, struct owner_detail *details, size_t count);

/* Copies raw text into a field, as printable text that has lost its middle if need be. */
void detail_set(char *field, size_t size, const char *raw);

#define DETAIL_SET(field, raw) detail_set(field, sizeof(field), raw)
