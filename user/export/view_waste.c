/* Each field, and below it what it wastes. */
#include "export/view_builders.h"
#include "export/waste_words.h"

void view_build_waste(const struct capture *capture, struct row *root)
{
	vec_for_each(waste, &capture->waste.all)
		row_add_class(row_add(root, waste_words_fields(waste)), waste_words_kind(waste),
			      waste->objects, waste->bytes);
	row_settle(root);
}
