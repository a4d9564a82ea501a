#include "hprof/class_table.h"

static void add_steps(struct hprof_class *class)
{
	vec_for_each(field, &class->layout->fields) {
		unsigned bytes = hprof_value_bytes(field->type);

		if (field->is_injected)
			continue;
		vec_push(&class->steps, (struct field_step){ field->offset, bytes, 64 - 8 * bytes,
							     field->type == T_OBJECT });
		class->field_bytes += bytes;
	}
}

class_table class_table_of(const struct snapshot *snapshot)
{
	vaddr_t spare_id = MOVED_ARRAY_ID;
	class_table table = { 0 };

	vec_for_each(each, &snapshot->classes) {
		struct hprof_class class = { each->layout, each->mirror,
					     each->is_used && !each->mirror };

		if (class.lacks_mirror)
			class.id = spare_id += 8;
		add_steps(&class);
		vec_push(&table, class);
	}
	return table;
}

void class_table_free(class_table *table)
{
	vec_for_each(class, table)
		vec_free(&class->steps);
	vec_free(table);
}
