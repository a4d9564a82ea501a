/* The key `waste` of a capture. */
#pragma once

#include "model/json_reader.h"

json_t *json_of_waste(const struct waste *waste);
void read_waste(struct json_reader *reader, const json_t *document, struct waste_list *found);
