#include "live/additions.h"

#include "base/units.h"
#include "heap/values.h"
#include "live/owner_values.h"
#include "model/secrets.h"
#include "waste/waste.h"

#define NOTABLE_UNREAD_PARTS 100
#define MAX_WASTE_EXAMPLES 20

int additions_find_waste(struct additions *additions, const struct sites *sites,
			 struct capture *capture)
{
	uint64_t unread = 0, whole = capture_total(capture).bytes;
	int ret = waste_find(sites, &capture->waste, &additions->waste_examples, &unread);

	if (ret == -ETIMEDOUT)
		capture_note(capture, NOTE_TIMED_OUT,
			     "The time ran out before the waste was found; raise --timeout.");
	else if (ret < 0)
		capture_note(capture, NOTE_OUT_OF_MEMORY,
			     "There was no room to find the waste; raise --max-memory.");
	else if (unread > whole / NOTABLE_UNREAD_PARTS)
		capture_note(capture, NOTE_ARRAYS_UNREAD,
			     "Arrays of %s could not be found again to be read. Their waste is not "
			     "listed.",
			     show_size(unread).text);
	return ret == -EINTR ? ret : 0;
}

static int read_example(const struct locator *locator, const struct waste_example *example,
			struct waste *waste, text_list *secrets)
{
	autovaluesearch struct value_search search = { locator->objects, secrets };
	const char *name = strrchr(waste->fields.items[0], '.') ?: ".";
	struct heap_object string;
	int ret = locator->find(locator, example->node, example->object, &string);

	free(waste->example);
	waste->example = NULL;
	if (ret <= 0)
		return ret;
	values_start_at(&search, string.address, name + 1, 0, 0, name_is_secret(name + 1));
	TRY(values_find(&search, 1));
	if (search.found.len && search.found.items->value.kind == VALUE_TEXT) {
		waste->example = xstrdup(search.found.items->value.text);
		waste->example_copies = example->copies;
	}
	return 0;
}

static int read_waste_examples(struct additions *additions, const struct locator *locator,
			       struct waste_list *list)
{
	for (size_t i = 0; i < MIN(additions->waste_examples.len, MAX_WASTE_EXAMPLES); i++) {
		const struct waste_example *example = &additions->waste_examples.items[i];
		struct waste *waste = &list->all.items[i];
		int ret = example->copies > 0;

		while (ret > 0)
			ret = locator->must_repeat(locator, read_example(locator, example, waste,
									 &additions->secrets));
		if (ret < 0) {
			free(waste->example);
			waste->example = NULL;
			return ret;
		}
	}
	return 0;
}

int additions_settle_values(int result, struct capture *capture)
{
	capture->quality.has_values = true;
	if (result < 0 && result != -EINTR)
		capture_note(capture, NOTE_NO_VALUES, "Some values are missing, since %s.",
			     result == -ETIMEDOUT ? "the time ran out" :
						    "the JVM could not be read any more");
	return result == -EINTR ? result : 0;
}

int additions_read_values(struct additions *additions, const struct locator *locator,
			  const struct sites *sites, struct capture *capture)
{
	int ret = owner_values_read(locator, sites, capture, &additions->secrets) ?:
			  read_waste_examples(additions, locator, &capture->waste);

	capture_scrub(capture, &additions->secrets);
	return additions_settle_values(ret, capture);
}

void additions_free(struct additions *additions)
{
	text_list_free(&additions->secrets);
	vec_free(&additions->waste_examples);
}
