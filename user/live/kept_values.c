#include "live/kept_values.h"

#include "graph/native_classes.h"
#include "waste/collections.h"

/* False unless the class has each field that is named, with a type that fits. */
static bool find_fields(const struct class_layout *class, const struct value_fields *names,
			struct value_place *place)
{
	const struct class_field *high =
		names->high ? fields_find(&class->fields, names->high) : NULL;
	const struct class_field *low = names->low ? fields_find(&class->fields, names->low) : NULL;
	bool is_long = low && !names->high && low->type == T_LONG;

	if ((names->high && (!high || high->type != T_INT)) ||
	    (names->low && !is_long && (!low || low->type != T_INT)))
		return false;
	*place = (struct value_place){ high ? high->offset : 0, low ? low->offset : 0, is_long };
	return true;
}

struct value_place value_place_of(const struct class_layout *class, bool finds_waste)
{
	const struct collection *collection =
		finds_waste ? collection_named(class->klass.name) : NULL;
	struct value_place place = { 0 };
	const struct value_fields *names;

	if (class->klass.shape == KLASS_PRIMITIVE_ARRAY && finds_waste)
		return (struct value_place){ .body = class->klass.base_bytes,
					     class->klass.element_shift };
	if (collection && collection->size &&
	    find_fields(class, &(struct value_fields){ .low = collection->size }, &place))
		return place;
	for (; class; class = class->super)
		for (size_t i = 0; (names = native_value_fields(class->klass.name, i)); i++)
			if (find_fields(class, names, &place))
				return place;
	return place;
}
