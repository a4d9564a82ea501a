/*
 * Taking typed values out of parsed JSON. The first fault is kept, and reading goes on harmlessly.
 */
#pragma once

#include <jansson.h>

#include "model/capture.h"
#include "model/input.h"

#define JSON_MAX_DEPTH 32
#define JSON_MAX_VALUES 40000000

struct json_reader {
	const struct input *input;
	struct error *err;
	int ret;
	/* Where it is, for the message. A recording goes by its input's line instead. */
	const char *list;
	size_t index;
};

/* A new reference, or NULL with reader->ret set: -ENODATA if the text ends too soon. */
json_t *read_json(struct json_reader *reader, const char *text);

/* Refuses another format, or a version above `newest`. */
int read_format(struct json_reader *reader, const json_t *object, const char *format, int newest);

/* Records that `key` is not as it should be: "is missing". */
void read_fault(struct json_reader *reader, const char *key, const char *what);

/* What is absent or null is NULL, UNKNOWN or `fallback`. */
json_t *read_member(struct json_reader *reader, const json_t *object, const char *key,
		    json_type type);
char *read_text(struct json_reader *reader, const json_t *object, const char *key);
uint64_t read_figure(struct json_reader *reader, const json_t *object, const char *key);
vaddr_t read_address(struct json_reader *reader, const json_t *object, const char *key);
uint64_t read_time(struct json_reader *reader, const json_t *object, const char *key);
bool read_flag(struct json_reader *reader, const json_t *object, const char *key, bool fallback);
bool read_signed(struct json_reader *reader, const json_t *object, const char *key, int64_t *value);
void read_jvm(struct json_reader *reader, const json_t *parent, struct jvm_info *jvm);

/* These must be there. After a fault they are "" and 0. */
char *read_name(struct json_reader *reader, const json_t *object, const char *key) never_null;
uint64_t read_count(struct json_reader *reader, const json_t *object, const char *key);

/* The index of its text among the names, or `count` for another, as one that a later lull has
 * added. */
unsigned read_choice(struct json_reader *reader, const json_t *object, const char *key,
		     const char *const *names, unsigned count);

/* For values that are no members. `key` names them in a fault. */
char *text_of_json(struct json_reader *reader, const json_t *value, const char *key);
vaddr_t address_of_json(struct json_reader *reader, const json_t *value, const char *key);

/* Visits the elements of a list up to the first fault. */
#define for_each_element(reader, element, object, key)                                           \
	for (json_t *list = read_member(reader, object, key, JSON_ARRAY), *element = NULL; list; \
	     list = NULL)                                                                        \
		for (size_t i = 0; (element = next_element(reader, list, key, i)); i++)

json_t *next_element(struct json_reader *reader, const json_t *list, const char *key, size_t i);

/* An index below `count`, or NO_INDEX if it is absent. */
uint32_t read_index(struct json_reader *reader, const json_t *object, const char *key,
		    size_t count);

/* These take their figures out of what is left, so that no sum can pass its whole or overflow. */
struct class_share take_tally(struct json_reader *reader, const json_t *object,
			      struct class_share *left);
uint64_t take_size(struct json_reader *reader, const json_t *object, const char *key,
		   uint64_t absent, uint64_t *left);
