/* The values that captures and events share. Each call returns a new reference, or JSON's null. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "model/capture.h"

json_t *json_of_text(const char *raw);
json_t *json_of_texts(const text_list *texts);
json_t *json_of_figure(uint64_t figure);
json_t *json_of_address(vaddr_t address);
json_t *json_of_time(uint64_t ns_since_1970);
json_t *json_of_jvm(const struct jvm_info *jvm);
json_t *json_of_notes(const note_list *all);
json_t *json_of_quality(const struct capture_quality *quality);
json_t *json_of_focus(const struct capture *capture);
json_t *json_of_heap(const struct capture *capture);

void json_set_figure(json_t *object, const char *key, uint64_t figure);
void json_set_interval(json_t *object, const char *key, struct interval interval);

/* Writes a value on one line, in ASCII so that it is safe on a terminal, and releases it. */
void json_put(json_t *value, FILE *out);

/* The same for an object, without its braces, so that more members can follow. */
void json_put_members(json_t *object, FILE *out);
