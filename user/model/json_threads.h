/* Threads in JSON: those of a thread dump, and both ways those of a capture. */
#pragma once

#include "model/json_reader.h"

#define THREADS_FORMAT_VERSION 1

void thread_dump_write_json(const struct thread_dump *dump, FILE *out);

/* Each returns a new reference. */
json_t *json_of_frame(const struct thread_frame *frame);
json_t *json_of_retaining_thread(const struct java_thread *thread);
void json_add_stack_and_examples(json_t *object, const struct capture_owner *owner);

struct thread_frame read_frame(struct json_reader *reader, const json_t *object);
enum frames_end read_ending(struct json_reader *reader, const json_t *object);
void read_stack_and_examples(struct json_reader *reader, const json_t *object,
			     struct capture_owner *owner);
void read_threads(struct json_reader *reader, const json_t *document, struct capture *capture);
