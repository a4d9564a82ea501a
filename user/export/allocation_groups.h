/* Sums of allocation stacks by their site, class or threads, and the words for them. */
#pragma once

#include "model/capture.h"

enum allocation_key { BY_SITE, BY_CLASS, BY_THREAD };

struct allocation_group {
	char *name; /* printable */
	struct sampled_amount sum;
	double byte_ages_ns; /* the sum over its live bytes */
	VEC(struct owner_origin) parts; /* its stacks, heaviest first */
};

/* Heaviest first. */
typedef VEC(struct allocation_group) allocation_groups;

/* Of what the views show; or with an owner, of what that retains. */
allocation_groups allocation_groups_of(const struct allocations *allocations,
				       const struct capture_owner *owner, enum allocation_key key);
void allocation_groups_free(allocation_groups *groups);

#define autogroups __attribute__((cleanup(allocation_groups_free)))

/* The rest return printable text for the caller to free, which may have BREAKs. */

/* "com.example.Shop.render", which is the same in the next run. */
char *allocation_frame_name(const struct thread_frame *frame) never_null;

/* "Shop.render(Shop.java:42)", or without the file if that would be long. */
char *allocation_frame_words(const struct thread_frame *frame) never_null;

/* What stands for the frames that a stack lacks, or NULL. Not to be freed. */
const char *allocation_stack_label(const struct allocation_stack *stack);

/* "com.example.Shop.render(Shop.java:42)" */
char *allocation_site_name(const struct allocations *allocations,
			   const struct allocation_stack *stack) never_null;

/* "Shop.render(Shop.java:42): 80% byte[], in String.getBytes" */
char *allocation_site_words(const struct allocations *allocations,
			    const struct allocation_group *site) never_null;

/* "from Shop.handle(Shop.java:10) < Main.run(Main.java:3)" of its heaviest stack, or "". */
char *allocation_caller_words(const struct allocations *allocations,
			      const struct allocation_group *site, size_t columns) never_null;

/* Bytes a second. */
uint64_t allocation_rate(const struct allocations *allocations, uint64_t bytes);

/* Sentences: how much was allocated and survived; and what the figures are, and what they cost. */
char *allocation_rate_words(const struct capture *capture) never_null;
char *allocation_method_words(const struct capture *capture) never_null;
