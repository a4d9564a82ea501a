/*
 * Poses as a JVM with one fault, until its input ends.
 * Usage: impostor 8|25 FAULT, or impostor library FILE to have that file taken for its libjvm.so.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tests/mock/jvm.h"

#define NOWHERE ((void *)8)
#define PLAIN (MOCK_CLASSES - 1)
#define TERMINAL_CODES "\x1b[2J\x1b]0;title\a\r\n\xff\xc0\x80"

static struct mock_jvm *jvm;

/* Costs nothing until it is written to. */
static void *zeroes(size_t bytes)
{
	return mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static char *letters(size_t count)
{
	return memset(zeroes(count + 1), 'x', count);
}

static void add_object(enum mock_class class, uint32_t length)
{
	jvm->heap->space->top += mock_object(jvm->heap->space->top, class, length);
}

static struct mock_block *jni_block(void)
{
	return jvm->options.is_jdk8 ? jvm->jni_handles :
				      ((struct mock_storage *)jvm->jni_handles)->array->blocks[0];
}

static void none(void)
{
}

static void endless_table(void)
{
	struct mock_entry *rows = zeroes(MIB * sizeof(*rows));

	for (size_t i = 0; i < MIB / 8; i++)
		rows[i] = *mock_field("Klass", "_name");
	mock_exports->tables[MOCK_STRUCTS] = rows;
}

static void wild_name(void)
{
	mock_field("Klass", "_super")->name = NOWHERE;
}

static void unended_name(void)
{
	mock_field("Klass", "_name")->field = letters(MIB);
}

static void huge_offset(void)
{
	mock_field("Klass", "_name")->value = INT64_MAX;
}

static void huge_flag_count(void)
{
	jvm->flag_count = INT64_MAX;
}

static void huge_thread_count(void)
{
	jvm->thread_count = jvm->threads->length = 1000000;
	jvm->threads->items = zeroes(jvm->thread_count * sizeof(void *));
}

static void claim_heap(uint64_t bytes)
{
	jvm->heap->words = bytes / 8;
	jvm->heap->space->top = jvm->heap->space->end = MOCK_HEAP_START + bytes;
}

static void huge_heap(void)
{
	claim_heap(1ULL << 60);
}

static void absent_heap(void)
{
	claim_heap(8192 * GIB);
}

static void huge_array(void)
{
	mock_object(jvm->heap->space->top, MOCK_LONGS, UINT32_MAX);
	jvm->heap->space->top += 64;
}

/* Each object has a class of its own, and all those share one name. */
static void huge_class_names(void)
{
	enum { COUNT = 20000 };
	struct mock_klass *copies = zeroes(COUNT * sizeof(*copies));

	jvm->classes[PLAIN]->name = mock_symbol(letters(UINT16_MAX));
	for (size_t i = 0; i < COUNT; i++) {
		copies[i] = *jvm->classes[PLAIN];
		jvm->classes[PLAIN] = &copies[i];
		add_object(PLAIN, 0);
	}
}

static void huge_field_names(void)
{
	static const uint8_t row[] = { 1, 2, 1 + 16, 1, 1 };
	/* 400,000 or so, and none injected. */
	static const uint8_t counts[] = { 192, 192, 95, 1 };
	struct mock_klass *klass = jvm->classes[PLAIN];

	klass->pool = zeroes(KIB);
	klass->pool->length = 2;
	klass->pool->symbols[0] = mock_symbol(letters(UINT16_MAX));
	klass->pool->symbols[1] = mock_symbol("[B");
	klass->fields = zeroes(3 * MIB);
	klass->fields->length = 2 * MIB;
	memcpy(klass->fields->bytes, counts, sizeof(counts));
	for (size_t at = sizeof(counts); at < klass->fields->length; at += sizeof(row))
		memcpy(klass->fields->bytes + at, row, sizeof(row));
}

static void huge_field_table(void)
{
	jvm->classes[PLAIN]->fields->length = UINT32_MAX;
}

static void repeated_handles(void)
{
	struct mock_blocks *array = zeroes(9 * MIB);

	jni_block()->in_use = UINT64_MAX;
	array->count = INT64_MAX;
	for (size_t i = 0; i < MIB; i++)
		array->blocks[i] = jni_block();
	((struct mock_storage *)jvm->jni_handles)->array = array;
}

static void cyclic_handles(void)
{
	jni_block()->top = UINT32_MAX;
	jni_block()->next = jni_block();
}

static void cyclic_threads(void)
{
	jvm->first_thread->next->next = jvm->first_thread;
}

static void cyclic_loaders(void)
{
	jvm->loaders->next = jvm->loaders;
}

static void cyclic_classes(void)
{
	jvm->classes[MOCK_OBJECT]->next = jvm->classes[MOCK_BYTES];
}

static void cyclic_chunks(void)
{
	struct mock_chunk *chunk = jvm->loaders->metaspace->arenas[0]->chunks;

	chunk->next = chunk;
}

static void cyclic_subclasses(void)
{
	jvm->classes[MOCK_BYTES]->subklass = jvm->classes[PLAIN];
}

static void cyclic_superclasses(void)
{
	jvm->classes[PLAIN]->super = jvm->classes[PLAIN];
}

static void terminal_codes(void)
{
	jvm->classes[PLAIN]->name = mock_symbol("Plain" TERMINAL_CODES);
	jvm->release = "25" TERMINAL_CODES;
	jvm->command = "Mock" TERMINAL_CODES;
}

static void unended_texts(void)
{
	jvm->command = letters(MIB);
	jvm->release = memset(letters(MIB), '9', MIB);
}

#define FAULT(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*make)(void);
} faults[] = {
	FAULT(none),
	FAULT(endless_table),
	FAULT(wild_name),
	FAULT(unended_name),
	FAULT(huge_offset),
	FAULT(huge_flag_count),
	FAULT(huge_thread_count),
	FAULT(huge_heap),
	FAULT(absent_heap),
	FAULT(huge_array),
	FAULT(huge_class_names),
	FAULT(huge_field_names),
	FAULT(huge_field_table),
	FAULT(repeated_handles),
	FAULT(cyclic_handles),
	FAULT(cyclic_threads),
	FAULT(cyclic_loaders),
	FAULT(cyclic_classes),
	FAULT(cyclic_chunks),
	FAULT(cyclic_subclasses),
	FAULT(cyclic_superclasses),
	FAULT(terminal_codes),
	FAULT(unended_texts),
};

/* One object of each class. A JNI handle holds the last. */
static bool pose(const char *jdk, const char *fault)
{
	jvm = mock_jvm_new((struct mock_options){ WIDE_HEADER, 8, !strcmp(jdk, "8") });
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++) {
		jni_block()->slots[0] = jvm->heap->space->top;
		add_object(i, 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		if (!strcmp(faults[i].name, fault)) {
			faults[i].make();
			return true;
		}
	}
	return false;
}

/* Below the real one, so that it is found first. */
static bool map_library(const char *path)
{
	return mmap((void *)MOCK_START, 1, PROT_READ, MAP_PRIVATE | MAP_FIXED_NOREPLACE,
		    open(path, O_RDONLY | O_CLOEXEC), 0) != MAP_FAILED;
}

int main(int argc, char **argv)
{
	if (argc != 3 ||
	    !(strcmp(argv[1], "library") ? pose(argv[1], argv[2]) : map_library(argv[2])))
		return 2;
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
