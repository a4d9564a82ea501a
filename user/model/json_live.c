#include "model/json_live.h"

#include "model/json_allocations.h"
#include "model/json_threads.h"
#include "model/json_value.h"
#include "model/load.h"

static const char *const kind_names[NR_OWNER_KINDS] = {
	[OWNER_FIELD] = "field",
	[OWNER_SHARED] = "shared",
	[OWNER_THREAD] = "thread",
	[OWNER_ROOT] = "root",
};

json_t *json_of_node(const struct capture_path *node)
{
	json_t *object = json_object();

	json_set_figure(object, "parent", node->parent == NO_INDEX ? UNKNOWN : node->parent);
	json_object_set_new(object, "frame", json_of_text(node->frame));
	json_set_figure(object, "instances", node->instances);
	json_set_figure(object, "bytes", node->bytes);
	if (node->buffer_bytes[BUFFER_DIRECT])
		json_set_figure(object, "direct_bytes", node->buffer_bytes[BUFFER_DIRECT]);
	if (node->buffer_bytes[BUFFER_MAPPED])
		json_set_figure(object, "mapped_bytes", node->buffer_bytes[BUFFER_MAPPED]);
	if (node->class != NO_INDEX)
		json_set_figure(object, "class", node->class);
	if (node->owner)
		json_set_figure(object, "owner", node->owner - 1);
	if (node->holders.len)
		json_object_set_new(object, "holders", json_of_texts(&node->holders));
	return object;
}

static uint64_t if_whole(const struct capture_owner *owner, uint64_t figure)
{
	return owner->is_partial ? UNKNOWN : figure;
}

json_t *json_of_owner(const struct capture_owner *owner)
{
	json_t *object =
		json_pack("{so ss so}", "name", json_of_text(owner->name), "kind",
			  kind_names[owner->kind], "fields", json_of_texts(&owner->fields));

	json_set_figure(object, "retained_bytes", owner->retained_bytes);
	json_set_figure(object, "shared_bytes", owner->shared_bytes);
	json_set_figure(object, "soft_bytes", owner->soft_bytes);
	json_set_figure(object, "native_bytes", owner->native_bytes);
	if (owner->native_bytes)
		json_object_set_new(object, "native_kind",
				    json_string(native_kind_names[owner->native_kind]));
	json_set_figure(object, "instances", if_whole(owner, owner->instances));
	json_set_figure(object, "largest_instance_bytes",
			if_whole(owner, owner->largest_instance_bytes));
	json_set_figure(object, "entries", if_whole(owner, owner->entries));
	json_set_figure(object, "largest_entry_bytes", if_whole(owner, owner->largest_entry_bytes));
	json_object_set_new(object, "entry_class", json_of_text(owner->entry_class));
	json_object_set_new(object, "inner_field", json_of_text(owner->inner_field));
	json_set_figure(object, "inner_bytes", owner->inner_bytes);
	json_set_figure(object, "threads", if_whole(owner, owner->threads));
	json_object_set_new(object, "largest_thread", json_of_text(owner->largest_thread));
	json_object_set_new(object, "path", json_of_texts(&owner->path));
	json_add_stack_and_examples(object, owner);
	if (owner->origins.len)
		json_object_set_new(object, "origins", json_of_origins(owner));
	return object;
}

json_t *json_of_dead_loaders(const struct dead_loaders *loaders)
{
	json_t *object = json_pack("{so}", "name", json_of_text(loaders->name));

	json_set_figure(object, "count", loaders->count);
	json_set_figure(object, "copies", loaders->copies);
	json_set_figure(object, "retained_bytes", loaders->retained_bytes);
	json_object_set_new(object, "kept_by", json_of_text(loaders->kept_by));
	json_object_set_new(object, "path", json_of_texts(&loaders->path));
	return object;
}

json_t *json_of_unreached(const struct unreached *structure)
{
	json_t *object = json_pack("{so}", "name", json_of_text(structure->name));

	json_set_figure(object, "instances", structure->instances);
	json_set_figure(object, "bytes", structure->bytes);
	json_object_set_new(object, "main_class", json_of_text(structure->main_class));
	json_set_figure(object, "main_instances", structure->main_instances);
	return object;
}

json_t *json_of_unowned(const struct unowned_native *unowned)
{
	json_t *object = json_pack("{ss so}", "kind", native_kind_names[unowned->kind], "threads",
				   json_of_text(unowned->threads));

	json_set_figure(object, "count", unowned->count);
	json_set_figure(object, "bytes", unowned->bytes);
	if (unowned->is_doubtful)
		json_object_set_new(object, "doubtful", json_true());
	return object;
}

void read_frames(struct json_reader *reader, const json_t *object, const char *key,
		 text_list *frames)
{
	json_t *list = read_member(reader, object, key, JSON_ARRAY);

	if (json_array_size(list) > LOAD_MAX_PATH_DEPTH)
		read_fault(reader, key, "has more frames than the limit of 256");
	for (size_t i = 0; i < json_array_size(list) && !reader->ret; i++)
		vec_push(frames, text_of_json(reader, json_array_get(list, i), key));
}

/* It is 0 where it is absent. */
static uint64_t read_part(struct json_reader *reader, const json_t *object, const char *key,
			  uint64_t whole)
{
	uint64_t part = read_figure(reader, object, key);

	if (part != UNKNOWN && part > whole)
		read_fault(reader, key, "is more than the whole that it is a part of");
	return part == UNKNOWN ? 0 : part;
}

static void read_owner_details(struct json_reader *reader, const json_t *object,
			       struct capture_owner *owner)
{
	uint64_t whole = owner->retained_bytes + owner->native_bytes;

	/* A kind that a later lull has added is shown as the first is. */
	if (json_object_get(object, "kind"))
		owner->kind = read_choice(reader, object, "kind", kind_names, NR_OWNER_KINDS) %
			      NR_OWNER_KINDS;
	if (json_object_get(object, "native_kind"))
		owner->native_kind = read_choice(reader, object, "native_kind", native_kind_names,
						 NR_NATIVE_KINDS) %
				     NR_NATIVE_KINDS;
	read_frames(reader, object, "fields", &owner->fields);
	if (!owner->fields.len)
		read_fault(reader, "fields", "is missing or empty");
	owner->shared_bytes = read_part(reader, object, "shared_bytes", whole);
	owner->soft_bytes = read_part(reader, object, "soft_bytes", whole);
	owner->is_partial = read_figure(reader, object, "instances") == UNKNOWN;
	owner->instances = read_part(reader, object, "instances", LOAD_MAX_TOTAL);
	owner->largest_instance_bytes =
		read_part(reader, object, "largest_instance_bytes", LOAD_MAX_TOTAL);
	owner->entries = read_part(reader, object, "entries", LOAD_MAX_TOTAL);
	owner->largest_entry_bytes =
		read_part(reader, object, "largest_entry_bytes", LOAD_MAX_TOTAL);
	owner->entry_class = read_text(reader, object, "entry_class");
	owner->inner_field = read_text(reader, object, "inner_field");
	owner->inner_bytes = read_part(reader, object, "inner_bytes", whole);
	owner->threads = read_part(reader, object, "threads", LOAD_MAX_TOTAL);
	owner->largest_thread = read_text(reader, object, "largest_thread");
	read_frames(reader, object, "path", &owner->path);
	read_stack_and_examples(reader, object, owner);
}

static void read_owners(struct json_reader *reader, const json_t *document, struct capture *capture)
{
	uint64_t left = capture_total(capture).bytes, room = LOAD_MAX_TOTAL;

	for_each_element(reader, object, document, "owners") {
		struct capture_owner owner = {
			.name = read_name(reader, object, "name"),
			.retained_bytes = read_count(reader, object, "retained_bytes"),
			.native_bytes = take_size(reader, object, "native_bytes", 0, &room),
		};

		if (i == LOAD_MAX_OWNERS)
			read_fault(reader, "name", "is one more than the limit of 10,000 owners");
		if (owner.retained_bytes > left)
			read_fault(reader, "retained_bytes", "is more than the heap holds");
		left -= owner.retained_bytes;
		read_owner_details(reader, object, &owner);
		vec_push(&capture->owners, owner);
	}
}

static void read_dead_loaders(struct json_reader *reader, const json_t *document,
			      dead_loaders_list *all)
{
	uint64_t room = LOAD_MAX_TOTAL;

	for_each_element(reader, object, document, "dead_loaders") {
		struct dead_loaders loaders = {
			.name = read_name(reader, object, "name"),
			.count = take_size(reader, object, "count", 0, &room),
			.copies = take_size(reader, object, "copies", 0, &room),
			.retained_bytes = take_size(reader, object, "retained_bytes", 0, &room),
			.kept_by = read_text(reader, object, "kept_by"),
		};

		read_frames(reader, object, "path", &loaders.path);
		vec_push(all, loaders);
	}
}

static void read_unreached(struct json_reader *reader, const json_t *document, unreached_list *all)
{
	for_each_element(reader, object, document, "unreached")
		vec_push(all, (struct unreached){ read_name(reader, object, "name"),
						  read_count(reader, object, "instances"),
						  read_count(reader, object, "bytes"),
						  read_name(reader, object, "main_class"),
						  read_count(reader, object, "main_instances") });
}

static void read_unowned(struct json_reader *reader, const json_t *document, unowned_list *all)
{
	uint64_t room = LOAD_MAX_TOTAL;

	for_each_element(reader, object, document, "unowned_native") {
		enum native_kind kind =
			read_choice(reader, object, "kind", native_kind_names, NR_NATIVE_KINDS);

		if (kind < NR_NATIVE_KINDS)
			vec_push(all, (struct unowned_native){
					      kind, read_text(reader, object, "threads"),
					      read_figure(reader, object, "count"),
					      take_size(reader, object, "bytes", 0, &room),
					      read_flag(reader, object, "doubtful", false) });
	}
}

static void read_tree(struct json_reader *reader, const json_t *document, const char *key,
		      const struct capture *capture, path_tree *tree)
{
	struct class_share left = capture_total(capture);
	autovec VEC(uint32_t) depths = { 0 };
	uint64_t room = LOAD_MAX_TOTAL;

	for_each_element(reader, object, document, key) {
		struct class_share tally = take_tally(reader, object, &left);
		struct capture_path node = {
			read_index(reader, object, "parent", i),
			read_index(reader, object, "class", capture->classes.len),
			read_name(reader, object, "frame"),
			tally.instances,
			tally.bytes,
			{ take_size(reader, object, "direct_bytes", 0, &room),
			  take_size(reader, object, "mapped_bytes", 0, &room) },
		};
		uint32_t depth = node.parent < depths.len ? depths.items[node.parent] + 1 : 1;

		if (tree == &capture->retained) {
			uint32_t owner = read_index(reader, object, "owner", capture->owners.len);

			node.owner = owner == NO_INDEX ? 0 : owner + 1;
			read_frames(reader, object, "holders", &node.holders);
		}
		vec_push(tree, node);
		vec_push(&depths, depth);
		if (depth > LOAD_MAX_PATH_DEPTH)
			read_fault(reader, "parent", "makes a path deeper than the limit of 256");
	}
}

void read_live(struct json_reader *reader, const json_t *document, struct capture *capture)
{
	read_tree(reader, document, "paths", capture, &capture->paths);
	read_owners(reader, document, capture);
	read_tree(reader, document, "retained", capture, &capture->retained);
	read_dead_loaders(reader, document, &capture->dead_loaders);
	read_unreached(reader, document, &capture->unreached);
	read_unowned(reader, document, &capture->unowned_native);
	read_threads(reader, document, capture);
	if (capture->owners.len && !capture->retained.len)
		read_fault(reader, "retained", "is missing, though there are owners");
}
