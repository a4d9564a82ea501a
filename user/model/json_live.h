/* What `--live` adds to a capture's JSON, both ways: the two trees, owners and dead loaders. */
#pragma once

#include "model/json_reader.h"

/* Each returns a new reference. */
json_t *json_of_node(const struct capture_path *node);
json_t *json_of_owner(const struct capture_owner *owner);
json_t *json_of_unreached(const struct unreached *structure);
json_t *json_of_dead_loaders(const struct dead_loaders *loaders);
json_t *json_of_unowned(const struct unowned_native *unowned);

/* The reader's place stays that of `object`, for the message. */
void read_frames(struct json_reader *reader, const json_t *object, const char *key,
		 text_list *frames);

/* The capture has its classes already. */
void read_live(struct json_reader *reader, const json_t *document, struct capture *capture);
