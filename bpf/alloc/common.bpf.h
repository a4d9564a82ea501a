/* What the programs of `lull alloc` share. follow.bpf.c defines the variables. */
#pragma once

#include "bpf/read.bpf.h"

#include "bpf/alloc/follow.h"
#include "bpf/alloc/sample.h"

/* The slots of the table that are free. */
struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__uint(max_entries, LULL_MAX_FOLLOWED);
	__type(value, __u32);
} free_slots __weak SEC(".maps");

extern const volatile struct lull_follow_layout heap;
extern struct lull_following following;

/* A header's two lowest bits once the object is marked or forwarded. */
#define HEADER_TAG 3ULL
