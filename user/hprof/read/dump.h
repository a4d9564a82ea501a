/* A dump that has been surveyed. In its graph, an object's address stands for its number. */
#pragma once

#include "hprof/read/classes.h"
#include "live/locator.h"

struct dump {
	struct survey survey;
	struct dump_classes classes;
	struct object_reader reader; /* by id, for one thread */
	struct dump_record last_read; /* by the reader */
	bool lacks_virtual_frames, is_redacted;
};

hot vaddr_t number_address(uint32_t number)
{
	return number == NO_NUMBER ? 0 : 8 * (number + 1ULL);
}

static inline vaddr_t dump_address_of(const struct dump *dump, uint64_t id)
{
	return number_address(
		dump_number_of(&dump->survey, &dump->classes, &(struct id_memo){ 0 }, id));
}

/* Once it has its classes. */
void dump_open_reader(struct dump *dump);

struct locator dump_locator(struct dump *dump, const struct nodes *nodes);
