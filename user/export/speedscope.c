/* speedscope's own format: one sampled profile, with a sample for each stack. */
#include "export/flame.h"
#include "export/format.h"
#include "model/json_value.h"

struct profile {
	FILE *out;
	struct frames frames;
	VEC(uint64_t) weights;
};

static void write_sample(const struct stack *stack, void *context)
{
	struct profile *profile = context;
	autofree uint64_t *numbers = NULL;

	if (!stack->own.bytes)
		return;
	numbers = frames_of_stack(&profile->frames, stack);
	fputs(profile->weights.len ? ",\n[" : "\n[", profile->out);
	for (size_t i = stack->depth; i--;)
		fprintf(profile->out, "%" PRIu64 "%c", numbers[i], i ? ',' : ']');
	vec_push(&profile->weights, stack->own.bytes);
}

static void write_speedscope(const struct report *report, FILE *out)
{
	autofree char *title = flame_title(report->capture, report->view);
	struct profile profile = { out };
	autorow struct row root = { 0 };

	view_flame(report->view, report->capture, &root);
	fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\", \"exporter\": "
	      "\"lull\", \"name\": ",
	      out);
	json_put(json_of_text(title), out);
	fputs(",\n\"profiles\": [{\"type\": \"sampled\", \"unit\": \"bytes\", \"name\": ", out);
	json_put(json_of_text(title), out);
	fprintf(out, ", \"startValue\": 0, \"endValue\": %" PRIu64 ", \"samples\": [", root.bytes);
	flame_walk(&root, write_sample, &profile);
	fputs("],\n\"weights\": [", out);
	for (size_t i = 0; i < profile.weights.len; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", profile.weights.items[i]);
	fputs("]}],\n\"shared\": {\"frames\": [", out);
	for (size_t i = 0; i < profile.frames.names.len; i++) {
		fputs(i ? ",\n" : "\n", out);
		json_put(json_pack("{so}", "name", json_of_text(profile.frames.names.items[i])),
			 out);
	}
	fputs("]}}\n", out);
	vec_free(&profile.weights);
	frames_free(&profile.frames);
}

const struct format format_speedscope = {
	.name = "speedscope",
	.suffixes = { ".speedscope.json", ".speedscope" },
	.default_view = VIEW_PACKAGE,
	.can_show = flame_can_show,
	.write = write_speedscope,
};
