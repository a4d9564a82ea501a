#include "model/json_threads.h"

#include "model/json_value.h"

static const char *const role_names[NR_LOCK_ROLES] = { "locked", "waiting_to_lock", "waiting_on",
						       "parked_on" };

static json_t *json_of_values(const value_list *values)
{
	json_t *list = json_array();

	vec_for_each(value, values)
		json_array_append_new(
			list, json_pack("{so so sb si}", "name", json_of_text(value->name), "value",
					json_of_text(value->text), "is_string",
					value->kind == VALUE_TEXT, "rank", (int)value->rank));
	return list;
}

json_t *json_of_frame(const struct thread_frame *frame)
{
	json_t *object = json_pack("{so so}", "method", json_of_text(frame->method), "file",
				   json_of_text(frame->file));

	json_set_figure(object, "line", frame->line ?: UNKNOWN);
	if (frame->is_native)
		json_object_set_new(object, "native", json_true());
	if (frame->values.len)
		json_object_set_new(object, "values", json_of_values(&frame->values));
	return object;
}

static json_t *json_of_thread(const struct java_thread *thread, bool has_bytes)
{
	json_t *frames = json_array();

	vec_for_each(frame, &thread->frames) {
		json_t *object = json_of_frame(frame);

		if (has_bytes)
			json_set_figure(object, "local_bytes", frame->local_bytes);
		json_array_append_new(frames, object);
	}
	return json_pack("{so ss sb so sI so}", "name", json_of_text(thread->name), "state",
			 thread_state(thread->status), "sampled", thread->is_sampled, "ending",
			 json_of_text(frames_end_names[thread->end]), "virtual_frames",
			 (json_int_t)thread->virtual_frames, "frames", frames);
}

json_t *json_of_retaining_thread(const struct java_thread *thread)
{
	json_t *object = json_of_thread(thread, true);

	json_set_figure(object, "retained_bytes", thread->retained_bytes);
	json_set_figure(object, "local_bytes", thread->local_bytes);
	if (thread->threw_out_of_memory)
		json_object_set_new(object, "threw_out_of_memory", json_true());
	return object;
}

void json_add_stack_and_examples(json_t *object, const struct capture_owner *owner)
{
	json_t *examples = owner->examples.len ? json_array() : NULL;

	if (owner->stack.thread)
		json_object_set_new(
			object, "stack",
			json_pack("{ss so ss so}", "role",
				  owner->stack.role == STACK_HOLDS ? "holds" : "finalizes",
				  "thread", json_of_text(owner->stack.thread), "state",
				  thread_state(owner->stack.status), "frame",
				  json_of_frame(&owner->stack.frame)));
	vec_for_each(example, &owner->examples)
		json_array_append_new(examples,
				      json_pack("{ss so so so}", "kind",
						example->is_entry ? "entry" : "instance", "class",
						json_of_text(example->class_name), "bytes",
						json_of_figure(example->bytes), "values",
						json_of_values(&example->values)));
	if (examples)
		json_object_set_new(object, "examples", examples);
}

static json_t *json_of_dumped(const thread_list *all, const struct java_thread *thread)
{
	json_t *object = json_of_thread(thread, false), *locks = json_array();

	json_set_figure(object, "id", thread->id);
	json_set_figure(object, "os_id", thread->os_id);
	json_set_figure(object, "priority", thread->priority);
	json_object_set_new(object, "daemon", json_boolean(thread->is_daemon));
	json_set_figure(object, "virtual_id", thread->virtual_id ?: UNKNOWN);
	json_object_set_new(object, "virtual_name", json_of_text(thread->virtual_name));
	json_set_figure(object, "blocked_by",
			thread->blocked_by ? all->items[thread->blocked_by - 1].id : UNKNOWN);
	json_object_set_new(object, "deadlocked", json_boolean(thread->is_deadlocked));
	vec_for_each(lock, &thread->locks)
		json_array_append_new(locks,
				      json_pack("{ss sI so so}", "role", role_names[lock->role],
						"frame", (json_int_t)lock->frame, "address",
						json_of_address(lock->address), "class",
						json_of_text(lock->class_name)));
	json_object_set_new(object, "locks", locks);
	return object;
}

void thread_dump_write_json(const struct thread_dump *dump, FILE *out)
{
	fputc('{', out);
	json_put_members(json_pack("{ss si so so so}", "format", "lull-threads", "version",
				   THREADS_FORMAT_VERSION, "time", json_of_time(dump->time_ns),
				   "jvm", json_of_jvm(&dump->jvm), "notes",
				   json_of_notes(&dump->notes)),
			 out);
	fputs(", \"threads\": [", out);
	vec_for_each(thread, &dump->threads) {
		fputs(thread == dump->threads.items ? "\n  " : ",\n  ", out);
		json_put(json_of_dumped(&dump->threads, thread), out);
	}
	fputs("]}\n", out);
}

/* The reader's place stays that of `object`, for the message. */
#define for_each_inner(reader, element, object, key)                                               \
	for (json_t *inner = read_member(reader, object, key, JSON_ARRAY), *element = NULL; inner; \
	     inner = NULL)                                                                         \
		for (size_t at = 0; !(reader)->ret && (element = json_array_get(inner, at)); at++)

static void read_values(struct json_reader *reader, const json_t *object, const char *key,
			value_list *values)
{
	for_each_inner(reader, value, object, key) vec_push(
		values,
		(struct heap_value){ read_text(reader, value, "name") ?: xstrdup(""),
				     read_text(reader, value, "value") ?: xstrdup(""),
				     read_flag(reader, value, "is_string", true) ? VALUE_TEXT :
										   VALUE_WORD,
				     read_index(reader, value, "rank", INT32_MAX) % NO_INDEX });
}

static uint64_t read_at_most(struct json_reader *reader, const json_t *object, const char *key,
			     uint64_t most)
{
	uint64_t figure = read_figure(reader, object, key);

	if (figure != UNKNOWN && figure > most)
		read_fault(reader, key, "is too large");
	return figure > most ? 0 : figure;
}

struct thread_frame read_frame(struct json_reader *reader, const json_t *object)
{
	struct thread_frame frame = { read_name(reader, object, "method"),
				      read_text(reader, object, "file"),
				      read_at_most(reader, object, "line", UINT32_MAX),
				      read_flag(reader, object, "native", false) };

	read_values(reader, object, "values", &frame.values);
	return frame;
}

static bool has_word(struct json_reader *reader, const json_t *object, const char *key,
		     const char *word)
{
	autofree char *text = read_name(reader, object, key);

	return !strcmp(text, word);
}

void read_stack_and_examples(struct json_reader *reader, const json_t *object,
			     struct capture_owner *owner)
{
	const json_t *stack = read_member(reader, object, "stack", JSON_OBJECT);
	autofree char *state = stack ? read_name(reader, stack, "state") : NULL;

	if (stack)
		owner->stack = (struct owner_stack){
			has_word(reader, stack, "role", "finalizes") ? STACK_FINALIZES :
								       STACK_HOLDS,
			read_name(reader, stack, "thread"), thread_status_of(state),
			read_frame(reader, read_member(reader, stack, "frame", JSON_OBJECT))
		};
	for_each_inner(reader, example, object, "examples")
	{
		vec_push(&owner->examples,
			 (struct owner_example){ has_word(reader, example, "kind", "entry"),
						 read_name(reader, example, "class"),
						 read_count(reader, example, "bytes") });
		read_values(reader, example, "values", &vec_last(&owner->examples)->values);
	}
}

/* An ending that a later lull has added is one of a stack that is not whole. */
enum frames_end read_ending(struct json_reader *reader, const json_t *object)
{
	autofree char *name = read_text(reader, object, "ending");

	for (enum frames_end end = FRAMES_RUNNING; name && end < NR_FRAMES_ENDS; end++)
		if (!strcmp(name, frames_end_names[end]))
			return end;
	return name ? FRAMES_UNREADABLE : FRAMES_WHOLE;
}

void read_threads(struct json_reader *reader, const json_t *document, struct capture *capture)
{
	uint64_t room = capture_total(capture).bytes + capture->focus.excluded_bytes;

	for_each_element(reader, object, document, "threads") {
		autofree char *state = read_name(reader, object, "state");
		struct java_thread thread = {
			read_text(reader, object, "name") ?: xstrdup(""),
			thread_status_of(state),
			.end = read_ending(reader, object),
			.is_sampled = read_flag(reader, object, "sampled", false),
			.retained_bytes = take_size(reader, object, "retained_bytes", 0, &room),
			.threw_out_of_memory =
				read_flag(reader, object, "threw_out_of_memory", false)
		};
		uint64_t left = thread.local_bytes =
			read_at_most(reader, object, "local_bytes", thread.retained_bytes);

		for_each_inner(reader, frame, object, "frames")
		{
			vec_push(&thread.frames, read_frame(reader, frame));
			vec_last(&thread.frames)->local_bytes =
				take_size(reader, frame, "local_bytes", 0, &left);
		}
		thread.virtual_frames =
			read_at_most(reader, object, "virtual_frames", thread.frames.len);
		vec_push(&capture->threads, thread);
	}
}
