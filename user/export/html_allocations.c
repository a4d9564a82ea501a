#include "export/html_allocations.h"

#include "base/units.h"
#include "export/allocation_groups.h"
#include "export/html_page.h"
#include "export/wrap.h"
#include "model/json_allocations.h"

#define MAX_SITES 200
#define SITES_PER_OWNER 3
#define CALLER_COLUMNS 140

void html_put_allocations(const struct capture *capture, FILE *data)
{
	const struct allocations *allocations = &capture->allocations;
	autogroups allocation_groups sites = allocation_groups_of(allocations, NULL, BY_SITE);
	autofree char *method = NULL;
	json_t *head;

	if (!allocations->is_present)
		return;
	method = allocation_method_words(capture);
	head = json_of_allocations(allocations);
	json_object_set_new(head, "method", json_of_text(method));
	html_put_line(json_pack("[s o]", "allocations", head), data);
	for (size_t i = 0; i < MIN(sites.len, MAX_SITES); i++) {
		const struct allocation_group *site = &sites.items[i];
		autofree char *words = wrap_undo(allocation_site_words(allocations, site));
		autofree char *callers =
			wrap_undo(allocation_caller_words(allocations, site, CALLER_COLUMNS));
		json_t *row = json_pack("{so so}", "words", json_of_text(words), "callers",
					json_of_text(callers));

		json_set_figure(row, "bytes", site->sum.bytes);
		json_set_figure(row, "samples", site->sum.samples);
		json_set_figure(
			row, "age_ns",
			(uint64_t)MIN(site->byte_ages_ns / (double)site->sum.bytes, 0x1p62));
		html_put_line(json_pack("[s o]", "site", row), data);
	}
}

void html_words_of_origins(const struct capture *capture, const struct capture_owner *owner,
			   text_list *lines)
{
	autogroups allocation_groups sites =
		allocation_groups_of(&capture->allocations, owner, BY_SITE);

	for (size_t i = 0; i < MIN(sites.len, SITES_PER_OWNER); i++) {
		autofree char *words =
			allocation_site_words(&capture->allocations, &sites.items[i]);

		text_list_add(lines, "%s is new, made at %s",
			      show_size(sites.items[i].sum.bytes).text, words);
	}
}
