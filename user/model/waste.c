#include "model/waste.h"

const char *const waste_kind_names[NR_WASTE_KINDS] = {
	[WASTE_DUPLICATE_STRINGS] = "duplicate_strings",
	[WASTE_DUPLICATE_ARRAYS] = "duplicate_arrays",
	[WASTE_EMPTY_COLLECTIONS] = "empty_collections",
	[WASTE_SPARSE_COLLECTIONS] = "sparse_collections",
	[WASTE_ZERO_ARRAYS] = "zero_arrays",
	[WASTE_ZERO_TAILS] = "zero_tails",
	[WASTE_BOXED_NUMBERS] = "boxed_numbers",
	[WASTE_NULL_FIELDS] = "null_fields",
	[WASTE_WIDE_REFERENCES] = "wide_references",
	[WASTE_OBJECT_HEADERS] = "object_headers",
};

uint64_t waste_total(const struct waste_list *list)
{
	uint64_t bytes = 0;

	vec_for_each(waste, &list->all)
		bytes += waste->bytes;
	return bytes;
}

void waste_free(struct waste *waste)
{
	text_list_free(&waste->fields);
	free(waste->class_name);
	free(waste->copied_field);
	free(waste->example);
}

void waste_list_free(struct waste_list *list)
{
	vec_for_each(waste, &list->all)
		waste_free(waste);
	vec_free(&list->all);
}
