#include "model/json_waste.h"

#include "model/json_live.h"
#include "model/json_value.h"
#include "model/load.h"

json_t *json_of_waste(const struct waste *waste)
{
	json_t *object =
		json_pack("{ss so so so}", "kind", waste_kind_names[waste->kind], "field",
			  json_of_text(waste->fields.len ? waste->fields.items[0] : NULL), "fields",
			  json_of_texts(&waste->fields), "class", json_of_text(waste->class_name));

	json_set_figure(object, "objects", waste->objects);
	json_set_figure(object, "wasted_bytes", waste->bytes);
	if (waste->bytes_alone)
		json_set_figure(object, "bytes_alone", waste->bytes_alone);
	if (waste->copied_field)
		json_object_set_new(object, "copied_field", json_of_text(waste->copied_field));
	if (waste->example) {
		json_object_set_new(object, "example", json_of_text(waste->example));
		json_set_figure(object, "example_copies", waste->example_copies);
	}
	return object;
}

/* A kind that a later lull has added is left out. */
void read_waste(struct json_reader *reader, const json_t *document, struct waste_list *found)
{
	uint64_t bytes = LOAD_MAX_TOTAL, others = LOAD_MAX_TOTAL;

	found->is_present = read_member(reader, document, "waste", JSON_ARRAY);
	for_each_element(reader, object, document, "waste") {
		struct waste waste = {
			read_choice(reader, object, "kind", waste_kind_names, NR_WASTE_KINDS),
			.class_name = read_text(reader, object, "class"),
			.objects = take_size(reader, object, "objects", 0, &others),
			.bytes = take_size(reader, object, "wasted_bytes", 0, &bytes),
			.bytes_alone = take_size(reader, object, "bytes_alone", 0, &others),
			.copied_field = read_text(reader, object, "copied_field"),
			.example = read_text(reader, object, "example"),
			.example_copies = take_size(reader, object, "example_copies", 0, &others),
		};

		if (i == LOAD_MAX_OWNERS)
			read_fault(reader, "kind", "is one more than the limit of 10,000 findings");
		read_frames(reader, object, "fields", &waste.fields);
		if (waste.kind < NR_WASTE_KINDS)
			vec_push(&found->all, waste);
		else
			waste_free(&waste);
	}
}
