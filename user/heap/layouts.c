#include "heap/layouts.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "base/time.h"

#define MAX_DEPTH 256
#define MAX_FIELDS (1 << 17)
/* A class file has at most so many. Some are left over for a dump, which adds its own statics. */
#define MAX_OWN_FIELDS UINT16_MAX
#define MAX_STATICS (UINT16_MAX - 256)
#define MAX_SHARED_PAGES 1024
#define BATCH 512
/* Linking the loaded classes gets a quarter of the time, and reading them the rest. */
#define LINKING_SHARE 4
#define REFERENCE_CLASS "java.lang.ref.Reference"

/* A subclass of one of these holds its referent as that one does. */
static const struct {
	const char *class;
	enum strength strength;
} referents[] = {
	{ REFERENCE_CLASS, STRENGTH_WEAK },
	{ "java.lang.ref.SoftReference", STRENGTH_SOFT },
	{ "java.lang.ref.FinalReference", STRENGTH_FINAL },
	{ "java.lang.ref.PhantomReference", STRENGTH_PHANTOM },
};

int layouts_open(struct class_layouts *layouts, const struct vm *vm, struct classes *classes,
		 struct error *err)
{
	*layouts = (struct class_layouts){ vm, classes, .objects = vm->layout,
					   .super_offset = vm_find(vm, "Klass::_super"),
					   .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(field_layout_read(vm, &layouts->fields, err));
	TRY(root_layout_read(vm, &layouts->roots, err));
	if (!layouts_read(layouts, classes_at(classes, 0)->address))
		return vm_unknown_layout(vm, "the fields of java.lang.Object", err);
	return 0;
}

static void layout_free(struct class_layout *class)
{
	for (size_t i = 0; i < class->own_fields; i++)
		free(class->fields.items[i].name);
	vec_for_each(field, &class->statics)
		free(field->name);
	vec_free(&class->fields);
	vec_free(&class->statics);
	vec_free(&class->references);
	free(class->klass.name);
	free(class->stored_name);
	free(class);
}

void layouts_close(struct class_layouts *layouts)
{
	vec_for_each(class, &layouts->all)
		layout_free(*class);
	vec_free(&layouts->all);
	map_free(&layouts->by_class);
	map_free(&layouts->by_address);
}

const struct class_field *fields_find(const class_fields *fields, const char *name)
{
	vec_for_each(field, fields)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

size_t layout_slot_offsets(const struct class_layout *class, const struct class_layout *mirrored,
			   uint32_t *offsets)
{
	size_t count = 0;

	for (size_t i = 0; mirrored && i < mirrored->statics.len; i++)
		if (mirrored->statics.items[i].type == T_OBJECT)
			offsets[count++] = mirrored->statics.items[i].offset;
	vec_for_each(field, &class->references)
		offsets[count++] = field->offset;
	return count;
}

enum basic_type basic_type_of(char signature)
{
	static const char letters[] = PRIMITIVE_LETTERS;
	const char *letter = signature ? strchr(letters, signature) : NULL;

	return letter ? T_BOOLEAN + (letter - letters) : T_OBJECT;
}

static bool names_class(const char *signature, const struct class_layout *class)
{
	size_t len = strlen(class->stored_name);

	return signature[0] == 'L' && !strncmp(signature + 1, class->stored_name, len) &&
	       signature[1 + len] == ';';
}

static int add_field(const struct field *field, void *context)
{
	struct class_layout *class = context;

	if (class->statics.len == MAX_STATICS || class->own_fields == MAX_OWN_FIELDS)
		return -E2BIG;
	vec_push(field->is_static ? &class->statics : &class->fields,
		 (struct class_field){ xstrdup(field->name), field->offset,
				       basic_type_of(field->signature[0]), STRENGTH_STRONG,
				       field->is_injected, names_class(field->signature, class),
				       !strcmp(field->signature + (field->signature[0] == '['),
					       "Ljava/lang/Object;") });
	class->own_fields = class->fields.len;
	return 0;
}

/* The last of that name is the one that the topmost class declares. */
static void set_strength(struct class_layout *class, const char *name, enum strength strength)
{
	for (size_t i = class->fields.len; i--;) {
		if (!strcmp(class->fields.items[i].name, name)) {
			class->fields.items[i].strength = strength;
			return;
		}
	}
}

static void set_strengths(struct class_layout *class)
{
	for (size_t i = 0; i < ARRAY_SIZE(referents); i++)
		if (!strcmp(class->klass.name, referents[i].class))
			set_strength(class, "referent", referents[i].strength);
	if (!strcmp(class->klass.name, REFERENCE_CLASS))
		set_strength(class, "discovered", STRENGTH_NONE);
}

void layout_inherit(struct class_layout *class)
{
	for (size_t i = 0; class->super && i < class->super->fields.len; i++)
		vec_push(&class->fields, class->super->fields.items[i]);
	set_strengths(class);
	vec_for_each(field, &class->fields)
		if (field->type == T_OBJECT)
			vec_push(&class->references,
				 (struct reference_field){ field->offset, field->strength });
}

static uint32_t int_offset(const struct class_layout *class, const char *name)
{
	const struct class_field *field = fields_find(&class->fields, name);

	return field && field->type == T_INT ? field->offset : 0;
}

static int read_super(const struct class_layouts *layouts, const struct vm *vm,
		      const struct klass *klass, vaddr_t *super)
{
	return mem_u64(vm->mem, klass->address + layouts->super_offset, super);
}

static int read_own_part(const struct class_layouts *layouts, const struct vm *vm,
			 struct class_layout *class)
{
	const struct klass *klass = &class->klass;

	class->mirror_slot = roots_mirror_slot(vm, &layouts->roots, klass->address);
	class->element = klass->shape == KLASS_PRIMITIVE_ARRAY && !klass->is_filler ?
				 basic_type_of(klass->name[1]) :
				 T_OBJECT;
	if (klass_is_array(klass))
		return klass->is_filler || 1U << klass->element_shift ==
						   field_bytes(&layouts->objects, class->element) ?
			       0 :
			       -EBADMSG;
	class->constants_slot = roots_constants_slot(vm, &layouts->roots, klass->address);
	class->is_hidden = roots_class_is_hidden(vm, &layouts->roots, klass->address);
	TRY(read_super(layouts, vm, klass, &class->super_address));
	return fields_each(vm, &layouts->fields, klass->address, add_field, class);
}

/* A layout that lacks what it inherits, and is in no table yet. This needs no lock. */
static struct class_layout *read_unlinked(const struct class_layouts *layouts, const struct vm *vm,
					  const struct klass *klass)
{
	struct class_layout *class = xcalloc(1, sizeof(*class));

	*class = (struct class_layout){ *klass, class_name_stored(layouts->vm, klass->name) };
	class->klass.name = xstrdup(klass->name);
	if (read_own_part(layouts, vm, class) == 0)
		return class;
	layout_free(class);
	return NULL;
}

static int link_fields(const struct class_layouts *layouts, struct class_layout *class)
{
	layout_inherit(class);
	vec_for_each(field, &class->fields)
		if ((uint64_t)field->offset + field_bytes(&layouts->objects, field->type) >
		    class->klass.base_bytes)
			return -EBADMSG;
	for (size_t i = 0; i < MIN(class->references.len, FEW_REFERENCES); i++)
		class->first_references[i] = class->references.items[i].offset;
	if (class->klass.shape == KLASS_STACK_CHUNK) {
		class->frames_sp_offset = int_offset(class, "sp");
		class->frames_size_offset = int_offset(class, "size");
	}
	return class->fields.len > MAX_FIELDS ? -E2BIG : 0;
}

/* The loaded classes, whose layouts several threads read before one thread links them. */
struct read_ahead {
	struct class_layouts *layouts;
	uint64_t deadline_ns;
	address_list classes; /* sorted */
	struct class_layout **unlinked; /* for each of those, or NULL */
	atomic_size_t next;
};

/* The place of a class's unlinked layout, or NULL if there is none. */
static struct class_layout **unlinked_at(const struct read_ahead *ahead, vaddr_t address)
{
	const vaddr_t *found = ahead ? bsearch(&address, ahead->classes.items, ahead->classes.len,
					       sizeof(address), compare_u64) :
				       NULL;
	struct class_layout **place = found ? &ahead->unlinked[found - ahead->classes.items] : NULL;

	return place && *place ? place : NULL;
}

/*
 * `vm` may read through a cache, since a class's names lie on a few pages. That must be newer than
 * the class: the pages that it holds fill up with later classes. `ahead` may be NULL.
 */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static struct class_layout *find(struct class_layouts *layouts, const struct vm *vm,
				 const struct read_ahead *ahead, vaddr_t address, int depth)
{
	const struct klass *klass =
		depth < MAX_DEPTH ? classes_find_in(layouts->classes, vm, address) : NULL;
	const uint64_t *known = klass ? map_find(&layouts->by_class, klass->id + 1) : NULL;
	struct class_layout *class, *super = NULL, **unlinked;
	vaddr_t super_address = 0;

	if (known || !klass)
		return known ? layouts->all.items[*known - 1] : NULL;
	/* The super comes first, so that a chain which leads in a circle costs no fields. */
	unlinked = unlinked_at(ahead, address);
	if (unlinked)
		super_address = (*unlinked)->super_address;
	else if (read_super(layouts, vm, klass, &super_address) < 0)
		return NULL;
	if (klass_is_array(klass))
		super = layouts->all.items[0];
	else if (super_address && !(super = find(layouts, vm, ahead, super_address, depth + 1)))
		return NULL;
	class = unlinked ? *unlinked : read_unlinked(layouts, vm, klass);
	if (!class)
		return NULL;
	if (unlinked)
		*unlinked = NULL;
	class->super = super;
	if (!klass_is_array(klass) && link_fields(layouts, class) < 0) {
		layout_free(class);
		return NULL;
	}
	class->has_few_references = !klass->is_filler && klass->shape <= KLASS_PRIMITIVE_ARRAY &&
				    class->references.len <= FEW_REFERENCES;
	class->index = layouts->all.len;
	vec_push(&layouts->all, class);
	*map_at(&layouts->by_class, klass->id + 1) = layouts->all.len;
	*map_at(&layouts->by_address, address) = layouts->all.len;
	return class;
}

static struct class_layout *read_alone(struct class_layouts *layouts, vaddr_t klass)
{
	autocache struct mem *cache = mem_cache_new(layouts->vm->mem);
	struct vm vm = *layouts->vm;

	vm.mem = cache;
	return find(layouts, &vm, NULL, klass, 0);
}

const struct class_layout *layouts_read(struct class_layouts *layouts, vaddr_t klass)
{
	const struct klass *found = classes_find(layouts->classes, klass);
	struct class_layout *class = NULL;
	const uint64_t *known;

	pthread_mutex_lock(&layouts->lock);
	known = found ? map_find(&layouts->by_class, found->id + 1) : NULL;
	if (found)
		class = known ? layouts->all.items[*known - 1] : read_alone(layouts, klass);
	/* A class from the CDS archive has objects there before it is loaded. */
	if (class && !class->mirror_slot)
		class->mirror_slot = roots_mirror_slot(layouts->vm, &layouts->roots, klass);
	pthread_mutex_unlock(&layouts->lock);
	return class;
}

/* Classes that were loaded together lie together, and so do their constants and their names. */
static int read_batches(void *context, unsigned thread)
{
	struct read_ahead *ahead = context;
	struct vm vm = *ahead->layouts->vm;
	autocache struct mem *cache = vm.mem = mem_cache_new(ahead->layouts->vm->mem);

	(void)thread;
	for (size_t first; (first = atomic_fetch_add(&ahead->next, BATCH)) < ahead->classes.len;) {
		for (size_t i = first; i < MIN(first + BATCH, ahead->classes.len); i++) {
			const struct klass *klass;

			if (time_now_ns() >= ahead->deadline_ns)
				return 0;
			if (mem_cache_pages(cache) >= MAX_SHARED_PAGES) {
				mem_cache_free(&cache);
				cache = vm.mem = mem_cache_new(ahead->layouts->vm->mem);
			}
			klass = classes_find_in(ahead->layouts->classes, &vm,
						ahead->classes.items[i]);
			ahead->unlinked[i] =
				klass ? read_unlinked(ahead->layouts, &vm, klass) : NULL;
		}
	}
	return 0;
}

/* They are linked by address, so that their indexes do not depend on which thread was quicker. */
int layouts_read_loaded(struct class_layouts *layouts, unsigned threads, uint64_t deadline_ns)
{
	autovec address_list classes = { 0 };
	uint64_t now_ns = time_now_ns(), left_ns = deadline_ns - MIN(now_ns, deadline_ns);
	struct read_ahead ahead = { layouts, deadline_ns - left_ns / LINKING_SHARE };

	TRY(roots_classes(layouts->vm, &layouts->roots, &classes));
	vec_sort(&classes, compare_u64);
	ahead.classes = classes;
	ahead.unlinked = xcalloc(classes.len, sizeof(void *));
	(void)!threads_run(threads, read_batches, &ahead);
	pthread_mutex_lock(&layouts->lock);
	for (size_t i = 0; i < classes.len; i++) {
		if (ahead.unlinked[i] && time_now_ns() < deadline_ns)
			find(layouts, layouts->vm, &ahead, classes.items[i], 0);
		if (ahead.unlinked[i])
			layout_free(ahead.unlinked[i]);
		ahead.unlinked[i] = NULL;
	}
	layouts->listed_count = layouts->all.len;
	pthread_mutex_unlock(&layouts->lock);
	free(ahead.unlinked);
	return 0;
}

const struct class_layout *layouts_known(const struct class_layouts *layouts, vaddr_t klass)
{
	const uint64_t *index = klass ? map_find(&layouts->by_address, klass) : NULL;

	return index ? layouts->all.items[*index - 1] : NULL;
}
