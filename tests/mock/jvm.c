#include "tests/mock/jvm.h"

#include <stdio.h>
#include <sys/mman.h>

#define COMPACT_KLASS_SHIFT 42
#define SIZED_BASE_BYTES MOCK_STATICS_OFFSET

/* A program that named the page itself would get a copy of it. */
static struct mock_exports exports;
struct mock_exports *const mock_exports = &exports;

#define EXPORT(name, word)                                                       \
	__asm__(".globl gHotSpotVM" name "\n.type gHotSpotVM" name ", @object\n" \
		".set gHotSpotVM" name ", exports + 8 * " #word)
#define EXPORT_TABLE(entry, word, name, value)  \
	EXPORT(entry "s", word);                \
	EXPORT(entry "EntryArrayStride", 4);    \
	EXPORT(entry "Entry" name "Offset", 5); \
	EXPORT(entry "Entry" value "Offset", 8)

EXPORT_TABLE("Struct", 0, "TypeName", "Offset");
EXPORT_TABLE("Type", 1, "TypeName", "Size");
EXPORT_TABLE("IntConstant", 2, "Name", "Value");
EXPORT_TABLE("LongConstant", 3, "Name", "Value");
EXPORT("StructEntryFieldNameOffset", 6);
EXPORT("StructEntryIsStaticOffset", 7);
EXPORT("StructEntryAddressOffset", 8);

#define FIELD(type, field, ours, member)                                 \
	{                                                                \
		type, field, false, offsetof(struct mock_##ours, member) \
	}
#define STATIC(type, field, member)                                               \
	{                                                                         \
		type, field, true, MOCK_START + offsetof(struct mock_jvm, member) \
	}
#define WELL_KNOWN(name) "_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]"

/* The last ones are those that JDK 8 lacks. */
#define NEWER_STRUCTS 4
static const struct mock_entry structs[] = {
	STATIC("Abstract_VM_Version", "_s_vm_release", release),
	STATIC("Arguments", "_java_command", command),
	STATIC("ClassLoaderDataGraph", "_head", loaders),
	STATIC("CompressedKlassPointers", "_base", klass_base),
	STATIC("CompressedKlassPointers", "_shift", klass_shift),
	STATIC("CompressedOops", "_base", oop_base),
	STATIC("CompressedOops", "_shift", oop_shift),
	STATIC("JNIHandles", "_global_handles", jni_handles),
	STATIC("OopStorageSet", "_storages", storages),
	STATIC("JVMFlag", "flags", flags),
	STATIC("JVMFlag", "numFlags", flag_count),
	STATIC("Symbol", "_vm_symbols[0]", vm_symbols),
	STATIC("ThreadLocalAllocBuffer", "_reserve_for_allocation_prefetch", tlab_reserve),
	STATIC("Threads", "_number_of_threads", thread_count),
	STATIC("Threads", "_thread_list", first_thread),
	STATIC("ThreadsSMRSupport", "_java_thread_list", threads),
	STATIC("Universe", "_collectedHeap", heap),
	STATIC("java_lang_Class", "_klass_offset", klass_offset),
	STATIC("java_lang_Class", "_oop_size_offset", size_offset),
	STATIC("java_lang_Class", "_static_oop_field_count_offset", static_count_offset),
	STATIC("vmClasses", WELL_KNOWN("Class"), classes[MOCK_MIRROR]),
	STATIC("vmClasses", WELL_KNOWN("Object"), classes[MOCK_OBJECT]),
	FIELD("ArrayKlass", "_higher_dimension", klass, array),
	FIELD("ClassLoaderData", "_class_loader", loader, object),
	FIELD("ClassLoaderData", "_has_class_mirror_holder", loader, is_hidden),
	FIELD("ClassLoaderData", "_klasses", loader, klasses),
	FIELD("ClassLoaderData", "_next", loader, next),
	FIELD("CollectedHeap", "_is_gc_active", heap, collecting),
	FIELD("CollectedHeap", "_reserved", heap, start),
	FIELD("CollectedHeap", "_total_collections", heap, collections),
	FIELD("ConstantPool", "_cache", pool, cache),
	FIELD("ConstantPool", "_length", pool, length),
	FIELD("ContiguousSpace", "_bottom", space, bottom),
	FIELD("ContiguousSpace", "_end", space, end),
	FIELD("ContiguousSpace", "_top", space, top),
	FIELD("EpsilonHeap", "_space", heap, space),
	FIELD("InstanceKlass", "_array_klasses", klass, array),
	FIELD("InstanceKlass", "_constants", klass, pool),
	FIELD("InstanceKlass", "_fields", klass, fields),
	FIELD("InstanceKlass", "_minor_version", klass, minor_version),
	FIELD("JNIHandleBlock", "_next", block, next),
	FIELD("JNIHandleBlock", "_top", block, top),
	FIELD("JVMFlag", "_addr", flag, value),
	FIELD("JVMFlag", "_name", flag, name),
	FIELD("JavaThread", "_anchor", thread, sp),
	FIELD("JavaThread", "_next", thread, next),
	FIELD("JavaThread", "_stack_base", thread, stack_base),
	FIELD("JavaThread", "_stack_size", thread, stack_size),
	FIELD("JavaThread", "_threadObj", thread, object),
	FIELD("JavaThread", "_thread_state", thread, state),
	FIELD("Klass", "_class_loader_data", klass, loader),
	FIELD("Klass", "_java_mirror", klass, mirror),
	FIELD("Klass", "_layout_helper", klass, layout_helper),
	FIELD("Klass", "_name", klass, name),
	FIELD("Klass", "_next_link", klass, next),
	FIELD("Klass", "_next_sibling", klass, sibling),
	FIELD("Klass", "_primary_supers[0]", klass, first_super),
	FIELD("Klass", "_subklass", klass, subklass),
	FIELD("Klass", "_super", klass, super),
	{ "ObjectMonitor", "_header" },
	FIELD("Symbol", "_body", symbol, body),
	FIELD("Symbol", "_length", symbol, length),
	FIELD("Thread", "_allocated_bytes", thread, allocated_bytes),
	FIELD("Thread", "_tlab", thread, tlab),
	FIELD("ThreadLocalAllocBuffer", "_end", tlab, end),
	FIELD("ThreadLocalAllocBuffer", "_start", tlab, start),
	FIELD("ThreadLocalAllocBuffer", "_top", tlab, top),
	STATIC("Abstract_VM_Version", "_vm_security_version", zero),
	FIELD("InstanceKlass", "_fieldinfo_stream", klass, fields),
	FIELD("ThreadsList", "_length", threads, length),
	FIELD("ThreadsList", "_threads", threads, items),
};

static const struct mock_entry types[] = {
	{ "ConstantPool", .value = sizeof(struct mock_pool) },
	{ "JVMFlag", .value = sizeof(struct mock_flag) },
};

static const struct mock_entry ints[] = {
	{ "_thread_in_vm", .value = 6 },
	{ "_thread_in_Java", .value = 8 },
};

static const struct mock_entry longs[] = {
	{ "markWord::age_shift", .value = 3 },
	{ "markWord::hash_shift", .value = 11 },
	{ "markWord::hash_mask", .value = INT32_MAX },
	{ "markWord::klass_shift", .value = COMPACT_KLASS_SHIFT },
};

static struct mock_jvm *jvm;

static void *allocate_aligned(size_t bytes, size_t alignment)
{
	uint64_t start = align_up(jvm->used, alignment);

	jvm->used = start + bytes;
	if (jvm->used > MOCK_HEAP_START - MOCK_START)
		abort();
	return (char *)jvm + start;
}

void *mock_allocate(size_t bytes)
{
	return allocate_aligned(bytes, 8);
}

#define NEW(type, ...) memcpy(mock_allocate(sizeof(type)), &(type){ __VA_ARGS__ }, sizeof(type))

const char *mock_text(const char *text)
{
	return text ? memcpy(mock_allocate(strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

struct mock_symbol *mock_symbol(const char *text)
{
	struct mock_symbol *symbol = mock_allocate(sizeof(*symbol) + strlen(text));

	symbol->length = strlen(text);
	memcpy(symbol->body, text, symbol->length);
	return symbol;
}

static struct mock_entry *add_table(const struct mock_entry *rows, size_t count)
{
	struct mock_entry *table = mock_allocate((count + 1) * sizeof(*table));

	for (size_t i = 0; i < count; i++)
		table[i] = (struct mock_entry){ mock_text(rows[i].name), mock_text(rows[i].field),
						rows[i].is_static, rows[i].value };
	return table;
}

struct mock_entry *mock_field(const char *type, const char *field)
{
	struct mock_entry *row = exports.tables[MOCK_STRUCTS];

	while (strcmp(row->name, type) != 0 || strcmp(row->field, field) != 0)
		row++;
	return row;
}

static void add_flag(const char *name, uint64_t value)
{
	jvm->flags[jvm->flag_count++] = (struct mock_flag){ mock_text(name), NEW(uint64_t, value) };
}

static void add_flags(void)
{
	jvm->flags = mock_allocate(8 * sizeof(*jvm->flags));
	add_flag("UseEpsilonGC", true);
	add_flag("UseCompressedOops", jvm->options.references != WIDE_REFERENCES);
	add_flag("UseCompressedClassPointers", jvm->options.header != WIDE_HEADER);
	add_flag("UseCompactObjectHeaders", jvm->options.header == COMPACT_HEADER);
	add_flag("ObjectAlignmentInBytes", jvm->options.alignment);
	add_flag("MaxHeapSize", MOCK_END - MOCK_HEAP_START);
}

static uint32_t header_bytes(void)
{
	return (uint32_t[]){ 12, 16, 8 }[jvm->options.header];
}

static bool is_array(enum mock_class class)
{
	return class >= MOCK_BYTES && class <= MOCK_OBJECTS;
}

static uint32_t element_shift(enum mock_class class)
{
	if (class == MOCK_OBJECTS)
		return jvm->options.references == WIDE_REFERENCES ? 3 : 2;
	return class - MOCK_BYTES;
}

static uint32_t base_bytes(enum mock_class class)
{
	if (is_array(class))
		return align_up(header_bytes() + 4, MAX(4, 1U << element_shift(class)));
	if (class == MOCK_MIRROR || class == MOCK_STACK_CHUNK)
		return SIZED_BASE_BYTES;
	return align_up(header_bytes() + (class ? 2 * (class - 8) * (class - 8) : 0), 8);
}

/* As UNSIGNED5, for numbers that take one or two bytes. */
static void append_number(struct mock_array *stream, uint32_t number)
{
	if (number >= 191) {
		stream->bytes[stream->length++] = 192 + (number - 191) % 64;
		number = (number - 191) / 64;
	}
	stream->bytes[stream->length++] = 1 + number;
}

void mock_declare(enum mock_class class, const struct mock_declared_field *fields, size_t count)
{
	enum { ACC_STATIC = 8, ROW_BYTES = 12 };
	struct mock_pool *pool = mock_allocate(sizeof(*pool) + 2 * count * sizeof(void *));
	struct mock_array *rows = mock_allocate(sizeof(*rows) + (count + 1) * ROW_BYTES);

	if (!jvm->options.is_jdk8) {
		append_number(rows, count);
		append_number(rows, 0);
	}
	for (size_t i = 0; i < count; i++) {
		uint16_t access = fields[i].is_static ? ACC_STATIC : 0, name = pool->length;
		const uint16_t row[] = { access, name, name + 1, 0, fields[i].offset << 2, 0 };
		const uint32_t numbers[] = { name, name + 1, fields[i].offset, access, 0 };

		pool->symbols[pool->length++] = mock_symbol(fields[i].name);
		pool->symbols[pool->length++] = mock_symbol(fields[i].signature);
		if (jvm->options.is_jdk8) {
			memcpy(rows->bytes + i * ROW_BYTES, row, ROW_BYTES);
			rows->length += ARRAY_SIZE(row);
		}
		for (size_t j = 0; !jvm->options.is_jdk8 && j < ARRAY_SIZE(numbers); j++)
			append_number(rows, numbers[j]);
	}
	jvm->classes[class]->pool = pool;
	jvm->classes[class]->fields = rows;
}

static void add_classes(struct mock_loader *loader)
{
	static const char *const names[MOCK_CLASSES] = { "java/lang/Object",
							 "java/lang/Class",
							 "jdk/internal/vm/StackChunk",
							 "[B",
							 "[C",
							 "[I",
							 "[J",
							 "[Ljava/lang/Object;" };
	static const struct mock_declared_field size = { "size", "I", MOCK_SIZE_OFFSET };
	struct mock_klass *all = allocate_aligned(MOCK_CLASSES * sizeof(*all), sizeof(*all));

	jvm->vm_symbols[0] = mock_symbol("size");
	jvm->vm_symbols[1] = mock_symbol("I");
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++) {
		uint32_t tag = i == MOCK_OBJECTS ? 2U << 30 : 3U << 30;
		char plain[32];

		snprintf(plain, sizeof(plain), "mock/Plain%u", i);
		all[i] = (struct mock_klass){
			(int32_t)(is_array(i) ? tag | base_bytes(i) << 16 | element_shift(i) :
						base_bytes(i)),
			.name = mock_symbol(names[i] ?: plain),
			.super = i ? all : NULL,
			.first_super = all,
			.sibling = i > 1 ? &all[i - 1] : NULL,
			.mirror = jvm->options.is_jdk8 ? NULL : NEW(uint64_t, 0),
			.next = loader->klasses,
			.loader = loader,
		};
		all->subklass = i ? &all[i] : NULL;
		loader->klasses = jvm->classes[i] = &all[i];
		mock_declare(i, &size, i == MOCK_STACK_CHUNK);
	}
}

static struct mock_metaspace *add_metaspace(void)
{
	struct mock_node *node = NEW(struct mock_node, NULL, MOCK_START, MIB);
	struct mock_chunk *chunk = NEW(struct mock_chunk, MOCK_START, 512, 1024, .node = node);

	return NEW(struct mock_metaspace, .arenas = { NEW(struct mock_arena, .chunks = chunk) });
}

static void add_roots(void)
{
	struct mock_thread **items = mock_allocate(MOCK_THREADS * sizeof(*items));
	struct mock_block *block = NEW(struct mock_block, .in_use = 1, .top = 1);
	struct mock_blocks *blocks = mock_allocate(sizeof(*blocks) + sizeof(void *));

	blocks->count = 1;
	blocks->blocks[0] = block;
	for (size_t i = 0; i < MOCK_THREADS; i++)
		items[i] = jvm->first_thread = NEW(struct mock_thread, .next = jvm->first_thread);
	jvm->threads = NEW(struct mock_threads, MOCK_THREADS, items);
	jvm->jni_handles = jvm->options.is_jdk8 ? block : NEW(struct mock_storage, 0, blocks);
}

struct mock_jvm *mock_jvm_new(struct mock_options options)
{
	if (!jvm)
		jvm = mmap((void *)MOCK_START, MOCK_END - MOCK_START, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (jvm != (void *)MOCK_START || madvise(jvm, MOCK_END - MOCK_START, MADV_DONTNEED) < 0)
		abort();
	*jvm = (struct mock_jvm){ options,
				  sizeof(*jvm),
				  .thread_count = MOCK_THREADS,
				  .klass_base = MOCK_START,
				  .klass_shift = MOCK_KLASS_SHIFT,
				  .size_offset = MOCK_SIZE_OFFSET,
				  .static_count_offset = MOCK_STATIC_COUNT_OFFSET,
				  .klass_offset = MOCK_KLASS_OFFSET,
				  .tlab_reserve = MOCK_TLAB_RESERVE_WORDS };
	if (options.references == BASED_REFERENCES) {
		jvm->oop_base = MOCK_HEAP_START - 4 * KIB;
		jvm->oop_shift = 3;
	}
	jvm->release = mock_text(options.is_jdk8 ? "25.472-b08" : "25.0.1+8");
	jvm->command = mock_text("Mock --password secret");
	jvm->heap =
		NEW(struct mock_heap, MOCK_HEAP_START, (MOCK_END - MOCK_HEAP_START) / 8,
		    .space = NEW(struct mock_space, MOCK_HEAP_START, MOCK_HEAP_START, MOCK_END));
	jvm->loaders =
		NEW(struct mock_loader, .metaspace = options.is_jdk8 ? NULL : add_metaspace());
	add_flags();
	add_classes(jvm->loaders);
	add_roots();
	exports = (struct mock_exports){
		{ add_table(structs, ARRAY_SIZE(structs) - (options.is_jdk8 ? NEWER_STRUCTS : 0)),
		  add_table(types, ARRAY_SIZE(types)), add_table(ints, ARRAY_SIZE(ints)),
		  add_table(longs, ARRAY_SIZE(longs)) },
		sizeof(struct mock_entry),
		offsetof(struct mock_entry, name),
		offsetof(struct mock_entry, field),
		offsetof(struct mock_entry, is_static),
		offsetof(struct mock_entry, value),
	};
	return jvm;
}

uint64_t mock_object_size(enum mock_class class, uint32_t length)
{
	uint64_t bytes = base_bytes(class);

	if (is_array(class))
		bytes += (uint64_t)length << element_shift(class);
	if (class == MOCK_MIRROR || class == MOCK_STACK_CHUNK)
		bytes += 8ULL * length;
	/* A bit for each place on its stack that can hold a reference. */
	if (class == MOCK_STACK_CHUNK)
		bytes += 8ULL *
			 howmany(length, jvm->options.references == WIDE_REFERENCES ? 64 : 32);
	return align_up(bytes, jvm->options.alignment);
}

uint64_t mock_object(vaddr_t at, enum mock_class class, uint32_t length)
{
	uint64_t klass = (vaddr_t)jvm->classes[class],
		 key = (klass - MOCK_START) >> MOCK_KLASS_SHIFT;
	uint64_t *words = (uint64_t *)at;
	uint32_t *halves = (uint32_t *)at;

	words[0] = 1 | (jvm->options.header == COMPACT_HEADER ? key << COMPACT_KLASS_SHIFT : 0);
	if (jvm->options.header == WIDE_HEADER)
		words[1] = klass;
	if (jvm->options.header == NARROW_HEADER)
		halves[2] = key;
	if (is_array(class))
		halves[header_bytes() / 4] = length;
	if (class == MOCK_MIRROR || class == MOCK_STACK_CHUNK)
		halves[MOCK_SIZE_OFFSET / 4] =
			length + (class == MOCK_MIRROR ? SIZED_BASE_BYTES / 8 : 0);
	return mock_object_size(class, length);
}
