/*
 * The memory of a small JVM with an Epsilon heap, which vmStructs of its own describe. It is built
 * as libjvm.so, so a program that links it passes for a JVM. It lies at a fixed address, so that a
 * fuzzer's input means the same in every run.
 */
#pragma once

#include "base/base.h"

#define MOCK_START 0x40000000UL
#define MOCK_HEAP_START (MOCK_START + MIB)
#define MOCK_END (MOCK_HEAP_START + 64 * MIB)
/* The one place outside it that counts as resident. Its lower half lies in the heap. */
#define MOCK_NATIVE_ADDRESS (0x7f0000000000UL + MOCK_HEAP_START)
#define MOCK_KLASS_SHIFT 8
#define MOCK_SIZE_OFFSET 16 /* of the size in a mirror and in a stack chunk */
/* In a mirror: how many of its static fields are references, its Klass, and the first of them. */
#define MOCK_STATIC_COUNT_OFFSET 20
#define MOCK_KLASS_OFFSET 24
#define MOCK_STATICS_OFFSET 32

struct mock_options {
	enum mock_header { NARROW_HEADER, WIDE_HEADER, COMPACT_HEADER } header;
	uint32_t alignment;
	bool is_jdk8; /* else 25 */
	/* Compressed to the address itself; compressed with a base and a shift; not compressed. */
	enum mock_references { UNSCALED_REFERENCES, BASED_REFERENCES, WIDE_REFERENCES } references;
};

struct mock_symbol {
	uint16_t length;
	char body[];
};

struct mock_array {
	uint32_t length;
	uint8_t bytes[];
};

struct mock_pool {
	uint32_t length;
	void *cache;
	struct mock_symbol *symbols[];
};

struct mock_klass {
	int32_t layout_helper;
	uint16_t flags, minor_version;
	struct mock_symbol *name;
	struct mock_klass *super, *first_super, *subklass, *sibling, *array;
	void *mirror;
	struct mock_pool *pool;
	struct mock_array *fields;
	struct mock_klass *next;
	struct mock_loader *loader;
} __attribute__((aligned(1 << MOCK_KLASS_SHIFT)));

/* These four have HotSpot's layouts, since no JVM exports them. */
struct mock_loader {
	void *object, *unused;
	struct mock_metaspace *metaspace;
	uint8_t flags[10], is_hidden;
	struct mock_klass *klasses;
	struct mock_loader *next;
	struct mock_klass *class[2];
};

struct mock_metaspace {
	uint64_t unused[2];
	struct mock_arena {
		uint64_t unused[3];
		struct mock_chunk *chunks;
	} * arenas[2];
};

struct mock_chunk {
	uint64_t base, used_words, committed_words, unused;
	struct mock_node {
		struct mock_node *next;
		uint64_t base, bytes, unused[2];
	} * node;
	struct mock_chunk *previous, *next;
};

struct mock_storage {
	uint64_t unused;
	struct mock_blocks {
		uint64_t size, count, users;
		struct mock_block *blocks[];
	} * array;
};

/* Of JNI handles. */
struct mock_block {
	uint64_t slots[64], in_use;
	uint32_t top;
	struct mock_block *next;
};

struct mock_thread {
	uint32_t state;
	struct mock_tlab {
		uint64_t start, top, end, real_end, unused;
	} tlab;
	uint64_t allocated_bytes, object, sp, stack_base, stack_size;
	struct mock_thread *next;
};

struct mock_threads {
	uint32_t length;
	struct mock_thread **items;
};

struct mock_heap {
	uint64_t start, words;
	uint32_t collections, full_collections, cause, last_cause; /* in HotSpot's order */
	uint8_t collecting;
	struct mock_space {
		uint64_t bottom, top, end;
	} * space;
};

struct mock_flag {
	const char *name;
	uint64_t *value;
};

/* A row of any of the four tables. */
struct mock_entry {
	const char *name, *field;
	uint64_t is_static, value;
};

enum mock_class {
	MOCK_OBJECT,
	MOCK_MIRROR,
	MOCK_STACK_CHUNK,
	MOCK_BYTES,
	MOCK_CHARS,
	MOCK_INTS,
	MOCK_LONGS,
	MOCK_OBJECTS,
	MOCK_FIRST_PLAIN, /* the rest are instances, of growing sizes */
	MOCK_CLASSES = 24
};

enum mock_table { MOCK_STRUCTS, MOCK_TYPES, MOCK_INT_CONSTANTS, MOCK_LONG_CONSTANTS, MOCK_TABLES };

#define MOCK_THREADS 4
#define MOCK_TLAB_RESERVE_WORDS 32

/* Its static fields. */
struct mock_jvm {
	struct mock_options options;
	uint64_t used; /* bytes from MOCK_START */
	const char *release, *command;
	struct mock_flag *flags;
	uint64_t flag_count;
	struct mock_heap *heap;
	struct mock_klass *classes[MOCK_CLASSES];
	struct mock_loader *loaders;
	struct mock_threads *threads;
	struct mock_thread *first_thread;
	void *jni_handles, *storages[8];
	uint64_t thread_count, klass_base, klass_shift, oop_base, oop_shift, tlab_reserve, zero;
	uint64_t size_offset, static_count_offset, klass_offset;
	struct mock_symbol *vm_symbols[2];
};

/* The page of gHotSpotVMStructs and its kin, which is the only part outside the fixed range. */
struct mock_exports {
	struct mock_entry *tables[MOCK_TABLES];
	uint64_t stride, name, field, is_static, value;
} __attribute__((aligned(4096)));

extern struct mock_exports *const mock_exports;

/* Replaces the last one. Its heap is empty. */
struct mock_jvm *mock_jvm_new(struct mock_options options);

/* Zeroed memory within it. */
void *mock_allocate(size_t bytes);
const char *mock_text(const char *text);
struct mock_symbol *mock_symbol(const char *text);

struct mock_declared_field {
	const char *name, *signature;
	uint32_t offset;
	bool is_static;
};

/* Replaces the fields that the class declares. */
void mock_declare(enum mock_class class, const struct mock_declared_field *fields, size_t count);

/* The row for "Klass", "_name". */
struct mock_entry *mock_field(const char *type, const char *field);

/* Writes an object's header, and returns its size. `length` is an array's, or a size in words. */
uint64_t mock_object(vaddr_t at, enum mock_class class, uint32_t length);
uint64_t mock_object_size(enum mock_class class, uint32_t length);
