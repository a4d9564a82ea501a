#include "model/focus.h"

#include "model/names.h"

#define REMOVED NO_INDEX

int focus_init(struct focus *focus, const char *pattern, struct error *err)
{
	char reason[128];
	int problem;

	focus->pattern = pattern;
	if (strstr(pattern, "[]") && !strchr(pattern, '\\'))
		return 0;
	problem = regcomp(&focus->regex, pattern, REG_EXTENDED | REG_NOSUB);
	focus->is_regex = !problem;
	/* jcmd's names for arrays start with a bracket that is never closed. */
	if (!problem || (problem == REG_EBRACK && pattern[0] == '['))
		return 0;
	regerror(problem, &focus->regex, reason, sizeof(reason));
	return fail(err, EINVAL,
		    "'%s' is not a regular expression (%s); put \\ before a character to take it "
		    "literally",
		    pattern, reason);
}

static bool name_matches(const struct focus *focus, const char *name)
{
	return strstr(name, focus->pattern) ||
	       (focus->is_regex && !regexec(&focus->regex, name, 0, NULL, 0));
}

static bool class_matches(const struct focus *focus, const struct capture_class *class)
{
	autofree char *display_name = class_display_name(class->name);

	return name_matches(focus, display_name) || name_matches(focus, class->name);
}

static void narrow_shares(class_shares *shares, const uint32_t *new_index)
{
	size_t kept = 0;

	vec_for_each(share, shares) {
		share->class = new_index[share->class];
		if (share->class != REMOVED)
			shares->items[kept++] = *share;
	}
	shares->len = kept;
}

static void narrow_groups(capture_groups *groups, const uint32_t *new_index)
{
	size_t kept = 0;

	vec_for_each(group, groups) {
		narrow_shares(&group->classes, new_index);
		group->instances = group->bytes = 0;
		vec_for_each(share, &group->classes) {
			group->instances += share->instances;
			group->bytes += share->bytes;
		}
		if (group->classes.len) {
			groups->items[kept++] = *group;
		} else {
			free(group->name);
			vec_free(&group->classes);
		}
	}
	groups->len = kept;
}

static void narrow_paths(struct capture *capture, const uint32_t *new_class)
{
	autofree bool *wanted = xcalloc(capture->paths.len, sizeof(*wanted));
	autofree uint32_t *new_index = xcalloc(capture->paths.len, sizeof(*new_index));
	uint32_t kept = 0;

	for (size_t i = capture->paths.len; i--;) {
		struct capture_path *path = &capture->paths.items[i];

		if (path->class != NO_INDEX)
			path->class = new_class[path->class];
		if (path->class == REMOVED)
			*path = (struct capture_path){ path->parent, REMOVED, path->frame };
		else
			wanted[i] = true;
		if (wanted[i] && path->parent != NO_INDEX)
			wanted[path->parent] = true;
	}
	for (size_t i = 0; i < capture->paths.len; i++) {
		struct capture_path path = capture->paths.items[i];

		if (!wanted[i]) {
			free(path.frame);
			continue;
		}
		if (path.parent != NO_INDEX)
			path.parent = new_index[path.parent];
		new_index[i] = kept;
		capture->paths.items[kept++] = path;
	}
	capture->paths.len = kept;
}

void focus_apply(const struct focus *focus, struct capture *capture)
{
	autofree uint32_t *new_index = xcalloc(capture->classes.len, sizeof(*new_index));
	char *earlier = capture->focus.pattern;
	uint32_t kept = 0;

	if (!focus->pattern)
		return;
	capture->focus.pattern =
		xasprintf("%s%s%s", earlier ?: "", earlier ? ", then " : "", focus->pattern);
	free(earlier);
	for (size_t i = 0; i < capture->classes.len; i++) {
		struct capture_class class = capture->classes.items[i];

		if (class_matches(focus, &class)) {
			new_index[i] = kept;
			capture->classes.items[kept++] = class;
		} else {
			new_index[i] = REMOVED;
			capture->focus.excluded_instances += class.instances;
			capture->focus.excluded_bytes += class.bytes;
			free(class.name);
		}
	}
	capture->classes.len = kept;
	vec_for_each(generation, &capture->generations)
		narrow_shares(&generation->classes, new_index);
	vec_for_each(group, &capture->loaders)
		narrow_shares(&group->classes, new_index);
	narrow_groups(&capture->ages, new_index);
	narrow_groups(&capture->lock_states, new_index);
	narrow_shares(&capture->hashed, new_index);
	narrow_paths(capture, new_index);
}

void focus_free(struct focus *focus)
{
	if (focus->is_regex)
		regfree(&focus->regex);
	*focus = (struct focus){ 0 };
}
