/* The table of jcmd GC.class_histogram, for the scripts and eyes that know it. */
#include "base/text.h"
#include "export/format.h"

static bool can_show(const struct view *view)
{
	return view->id == VIEW_CLASS;
}

static void write_histo(const struct report *report, FILE *out)
{
	uint64_t instances = 0, bytes = 0;
	size_t rank = 0, top = report->top ?: TOP_ALL;

	fputs(" num     #instances         #bytes  class name\n"
	      "----------------------------------------------\n",
	      out);
	vec_for_each(class, &report->capture->classes) {
		autofree char *name = text_printable(class->name);

		if (++rank <= top)
			fprintf(out, "%4zu: %13" PRIu64 "  %13" PRIu64 "  %s\n", rank,
				class->instances, class->bytes, name);
		instances += class->instances;
		bytes += class->bytes;
	}
	fprintf(out, "Total %13" PRIu64 "  %13" PRIu64 "\n", instances, bytes);
}

const struct format format_histo = {
	.name = "histo",
	.suffixes = { ".histo" },
	.has_rows = true,
	.can_show = can_show,
	.write = write_histo,
};
