#include "hotspot/classes.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/fillers.h"
#include "hotspot/class_name.h"
#include "hotspot/fields.h"

#define FIRST_JDK_WITH_FILLER_CLASSES 19
#define MAX_CLASSES (4 << 20)
#define MAX_KLASS_HEAD 256
/* One name can have 64 KiB, and any number of classes can point to it. */
#define SPARE_NAME_BYTES (32 * MIB)
#define NAME_BYTES_PER_CLASS 256

struct klass_layout {
	uint64_t layout_helper, name, first_super, loader_data;
	uint64_t object_klass, class_klass, mirror_size_offset;
};

static const struct vm_need klass_needs[] = {
	VM_NEED(struct klass_layout, layout_helper, "Klass::_layout_helper"),
	VM_NEED(struct klass_layout, name, "Klass::_name"),
	VM_NEED(struct klass_layout, first_super, "Klass::_primary_supers[0]"),
	VM_NEED(struct klass_layout, loader_data, "Klass::_class_loader_data",
		"InstanceKlass::_class_loader_data"),
	VM_NEED(struct klass_layout, object_klass, WELL_KNOWN_KLASS("Object")),
	VM_NEED(struct klass_layout, class_klass, WELL_KNOWN_KLASS("Class")),
	VM_NEED(struct klass_layout, mirror_size_offset, "java_lang_Class::_oop_size_offset"),
};

struct classes {
	const struct vm *vm;
	struct klass_layout at;
	struct name_layout names;
	struct field_layout fields;
	size_t head_bytes; /* of a Klass, to cover the fields above */
	vaddr_t object_klass, class_klass;
	uint32_t mirror_size_offset, chunk_size_offset;

	pthread_mutex_t lock;
	VEC(struct klass *) all;
	uint64_t name_bytes;
	struct map by_address; /* -> id + 1; 0 once unloaded */
};

int classes_open(const struct vm *vm, struct classes **out, struct error *err)
{
	struct classes *classes = *out = xcalloc(1, sizeof(*classes));
	const struct klass_layout *at = &classes->at;
	int ret;

	classes->vm = vm;
	pthread_mutex_init(&classes->lock, NULL);
	TRY(vm_resolve(vm, klass_needs, &classes->at, err));
	TRY(name_layout_read(vm, &classes->names, err));
	TRY(field_layout_read(vm, &classes->fields, err));
	ret = mem_gather(vm->mem,
			 (struct mem_span[]){
				 MEM_SPAN(at->object_klass, classes->object_klass),
				 MEM_SPAN(at->class_klass, classes->class_klass),
				 MEM_SPAN(at->mirror_size_offset, classes->mirror_size_offset) },
			 3);
	if (ret < 0)
		return vm_read_failed(vm, ret, "the basic classes", err);
	classes->head_bytes =
		MAX(MAX(at->layout_helper, at->name), MAX(at->first_super, at->loader_data));
	if (classes->head_bytes > MAX_KLASS_HEAD - 8 ||
	    classes->mirror_size_offset > OBJECT_HEAD_BYTES - 4)
		return vm_unknown_layout(vm, "Klass", err);
	classes->head_bytes += 8;
	if (!classes_find(classes, classes->object_klass) ||
	    strcmp(classes_at(classes, 0)->name, "java.lang.Object") != 0 ||
	    klass_is_array(classes_at(classes, 0)))
		return vm_unknown_layout(vm, "java.lang.Object", err);
	return 0;
}

void classes_close(struct classes *classes)
{
	if (!classes)
		return;
	vec_for_each(klass, &classes->all) {
		free((*klass)->name);
		free(*klass);
	}
	vec_free(&classes->all);
	map_free(&classes->by_address);
	pthread_mutex_destroy(&classes->lock);
	free(classes);
}

/* Not the loader's data: a class from the CDS archive gets that only once it is loaded. */
static uint64_t fingerprint(const struct klass_layout *at, const void *head)
{
	uint64_t hash = hash_mix(HASH_SEED, load_u64(head, at->name));

	hash = hash_mix(hash, load_u32(head, at->layout_helper));
	return hash_mix(hash, load_u64(head, at->first_super));
}

/* Positive: an instance's size, with flags in the low bits. Negative: tag, header, type, shift. */
static bool decode_layout_helper(uint32_t helper, struct klass *klass)
{
	if ((int32_t)helper > 0) {
		klass->shape = KLASS_INSTANCE;
		klass->base_bytes = helper & ~7U;
		return klass->base_bytes >= 8;
	}
	klass->shape = helper >> 30 == 2 ? KLASS_OBJECT_ARRAY : KLASS_PRIMITIVE_ARRAY;
	klass->base_bytes = helper >> 16 & 0xff;
	klass->element_shift = helper & 0xff;
	return klass->base_bytes >= 12 && klass->base_bytes <= 24 && klass->element_shift <= 3;
}

static int note_size_field(const struct field *field, void *offset)
{
	if (!field->is_static && !strcmp(field->name, "size"))
		*(uint32_t *)offset = field->offset;
	return 0;
}

/* A class that is not in the table yet. */
struct found_class {
	struct klass klass;
	uint32_t chunk_size_offset;
};

static bool set_special_shape(const struct classes *classes, struct found_class *found)
{
	struct klass *klass = &found->klass;

	klass->is_filler = class_is_filler(klass->name);
	if (klass->address == classes->class_klass)
		klass->shape = KLASS_MIRROR;
	if (strcmp(klass->name, "jdk.internal.vm.StackChunk") != 0)
		return true;
	klass->shape = KLASS_STACK_CHUNK;
	return fields_each(classes->vm, &classes->fields, klass->address, note_size_field,
			   &found->chunk_size_offset) >= 0 &&
	       found->chunk_size_offset && found->chunk_size_offset <= OBJECT_HEAD_BYTES - 4;
}

/* The caller frees the name, whatever the outcome. */
static bool read_klass(const struct classes *classes, const struct vm *vm,
		       struct found_class *found)
{
	const struct klass_layout *at = &classes->at;
	struct klass *klass = &found->klass;
	uint8_t head[MAX_KLASS_HEAD];

	/* Every class lists Object as its first supertype; stray words hardly point at such. */
	if (klass->address % 8 ||
	    mem_read(vm->mem, klass->address, head, classes->head_bytes) < 0 ||
	    load_u64(head, at->first_super) != classes->object_klass ||
	    !decode_layout_helper(load_u32(head, at->layout_helper), klass))
		return false;
	klass->fingerprint = fingerprint(at, head);
	klass->name = class_name_read(vm, &classes->names, klass->address, load_u64(head, at->name),
				      load_u64(head, at->loader_data));
	return klass->name && set_special_shape(classes, found);
}

/* This and the next need the lock. */
static struct klass *known_at(const struct classes *classes, vaddr_t address)
{
	const uint64_t *known = map_find(&classes->by_address, address);

	return known && *known ? classes->all.items[*known - 1] : NULL;
}

/* Takes the name. */
static struct klass *add(struct classes *classes, struct found_class *found)
{
	struct klass *klass = memcpy(xcalloc(1, sizeof(*klass)), &found->klass, sizeof(*klass));

	found->klass.name = NULL;
	klass->id = classes->all.len;
	if (klass->shape == KLASS_STACK_CHUNK)
		classes->chunk_size_offset = found->chunk_size_offset;
	classes->name_bytes += strlen(klass->name);
	vec_push(&classes->all, klass);
	*map_at(&classes->by_address, klass->address) = classes->all.len;
	return klass;
}

const struct klass *classes_find(struct classes *classes, vaddr_t address)
{
	return classes_find_in(classes, classes->vm, address);
}

const struct klass *classes_find_in(struct classes *classes, const struct vm *vm, vaddr_t address)
{
	struct found_class found = { { address } };
	struct klass *klass;
	bool is_full;

	if (!address)
		return NULL;
	pthread_mutex_lock(&classes->lock);
	klass = known_at(classes, address);
	is_full = classes->all.len >= MAX_CLASSES ||
		  classes->name_bytes > SPARE_NAME_BYTES + NAME_BYTES_PER_CLASS * classes->all.len;
	pthread_mutex_unlock(&classes->lock);
	/* Without the lock, since it takes system calls. Another thread may add it meanwhile. */
	if (!klass && !is_full && read_klass(classes, vm, &found)) {
		pthread_mutex_lock(&classes->lock);
		klass = known_at(classes, address) ?: add(classes, &found);
		pthread_mutex_unlock(&classes->lock);
	}
	free(found.klass.name);
	return klass;
}

bool classes_tell_fillers(const struct classes *classes)
{
	return classes->vm->jdk >= FIRST_JDK_WITH_FILLER_CLASSES;
}

bool classes_may_be_filler(const struct classes *classes, const struct klass *klass)
{
	return klass->is_filler || (!classes_tell_fillers(classes) && !strcmp(klass->name, "[I"));
}

size_t classes_count(struct classes *classes)
{
	size_t count;

	pthread_mutex_lock(&classes->lock);
	count = classes->all.len;
	pthread_mutex_unlock(&classes->lock);
	return count;
}

const struct klass *classes_at(struct classes *classes, uint32_t id)
{
	const struct klass *klass;

	pthread_mutex_lock(&classes->lock);
	klass = classes->all.items[id];
	pthread_mutex_unlock(&classes->lock);
	return klass;
}

int classes_recheck(struct classes *classes)
{
	enum { BATCH = 128 };
	uint8_t heads[BATCH][MAX_KLASS_HEAD];
	struct mem_span spans[BATCH];
	struct mem *mem = classes->vm->mem;
	int marked = 0;

	for (size_t done = 0; done < classes->all.len;) {
		struct klass **klasses = classes->all.items + done;
		long count = (long)MIN(BATCH, classes->all.len - done), filled;

		for (long i = 0; i < count; i++)
			spans[i] =
				(struct mem_span){ klasses[i]->address, heads[i],
						   klasses[i]->unloaded ? 0 : classes->head_bytes };
		filled = mem->read(mem, spans, count);
		if (filled < 0)
			return (int)filled;
		/* The one that could not be read was in metaspace that has been given back. */
		for (long i = 0; i < count && i <= filled; i++, done++) {
			if (klasses[i]->unloaded ||
			    (i < filled &&
			     fingerprint(&classes->at, heads[i]) == klasses[i]->fingerprint))
				continue;
			klasses[i]->unloaded = true;
			*map_at(&classes->by_address, klasses[i]->address) = 0;
			marked++;
		}
	}
	return marked;
}

uint64_t classes_object_size(const struct classes *classes, const struct klass *klass,
			     const void *object)
{
	const struct object_layout *layout = &classes->vm->layout;
	uint64_t bytes = klass->base_bytes;

	switch (klass->shape) {
	case KLASS_INSTANCE:
		break;
	case KLASS_PRIMITIVE_ARRAY:
	case KLASS_OBJECT_ARRAY:
		bytes += (uint64_t)load_u32(object, layout->length_offset) << klass->element_shift;
		break;
	case KLASS_MIRROR:
		bytes = 8ULL * load_u32(object, classes->mirror_size_offset);
		if (bytes < klass->base_bytes)
			return 0;
		break;
	case KLASS_STACK_CHUNK:
		bytes += object_frames_bytes(layout, load_u32(object, classes->chunk_size_offset));
		break;
	}
	return align_up(bytes, layout->alignment);
}
