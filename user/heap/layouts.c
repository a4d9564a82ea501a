#include "heap/layouts.h"

#include "base/time.h"

#define MAX_DEPTH 256
#define MAX_FIELDS (1 << 17)
/* A class file has at most so many. Some are left over for a dump, which adds its own statics. */
#define MAX_OWN_FIELDS UINT16_MAX
#define MAX_STATICS (UINT16_MAX - 256)
#define MAX_SHARED_PAGES 2048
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

static int read_fields(const struct class_layouts *layouts, const struct vm *vm,
		       struct class_layout *class)
{
	class->constants_slot = roots_constants_slot(vm, &layouts->roots, class->klass.address);
	class->is_hidden = roots_class_is_hidden(vm, &layouts->roots, class->klass.address);
	TRY(fields_each(vm, &layouts->fields, class->klass.address, add_field, class));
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

static int read_layout(const struct class_layouts *layouts, const struct vm *vm,
		       struct class_layout *class)
{
	const struct klass *klass = &class->klass;

	class->mirror_slot = roots_mirror_slot(vm, &layouts->roots, klass->address);
	class->element = klass->shape == KLASS_PRIMITIVE_ARRAY && !klass->is_filler ?
				 basic_type_of(klass->name[1]) :
				 T_OBJECT;
	if (!klass_is_array(klass))
		TRY(read_fields(layouts, vm, class));
	else if (!klass->is_filler &&
		 1U << klass->element_shift != field_bytes(&layouts->objects, class->element))
		return -EBADMSG;
	class->has_few_references = !klass->is_filler && klass->shape <= KLASS_PRIMITIVE_ARRAY &&
				    class->references.len <= FEW_REFERENCES;
	return 0;
}

/*
 * `vm` reads through a cache, since a class's names lie on a few pages. That must be newer than the
 * class: the pages that it holds fill up with later classes.
 */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static struct class_layout *find(struct class_layouts *layouts, const struct vm *vm,
				 vaddr_t address, int depth)
{
	const struct klass *klass =
		depth < MAX_DEPTH ? classes_find_in(layouts->classes, vm, address) : NULL;
	const uint64_t *known = klass ? map_find(&layouts->by_class, klass->id + 1) : NULL;
	struct class_layout *class, *super = NULL;
	vaddr_t super_address;

	if (known || !klass)
		return known ? layouts->all.items[*known - 1] : NULL;
	if (klass_is_array(klass))
		super = layouts->all.items[0];
	else if (mem_u64(vm->mem, address + vm_find(layouts->vm, "Klass::_super"), &super_address) <
			 0 ||
		 (super_address && !(super = find(layouts, vm, super_address, depth + 1))))
		return NULL;
	class = xcalloc(1, sizeof(*class));
	*class = (struct class_layout){ *klass, class_name_stored(layouts->vm, klass->name),
					layouts->all.len, super };
	class->klass.name = xstrdup(klass->name);
	if (read_layout(layouts, vm, class) < 0) {
		layout_free(class);
		return NULL;
	}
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
	return find(layouts, &vm, klass, 0);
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
int layouts_read_loaded(struct class_layouts *layouts, uint64_t deadline_ns)
{
	autovec address_list classes = { 0 };

	TRY(roots_classes(layouts->vm, &layouts->roots, &classes));
	vec_sort(&classes, compare_u64);
	for (size_t i = 0; i < classes.len;) {
		autocache struct mem *cache = mem_cache_new(layouts->vm->mem);
		struct vm vm = *layouts->vm;

		vm.mem = cache;
		pthread_mutex_lock(&layouts->lock);
		while (i < classes.len && mem_cache_pages(cache) < MAX_SHARED_PAGES) {
			find(layouts, &vm, classes.items[i], 0);
			i = time_now_ns() < deadline_ns ? i + 1 : classes.len;
		}
		pthread_mutex_unlock(&layouts->lock);
	}
	layouts->listed_count = layouts->all.len;
	return 0;
}

const struct class_layout *layouts_known(const struct class_layouts *layouts, vaddr_t klass)
{
	const uint64_t *index = klass ? map_find(&layouts->by_address, klass) : NULL;

	return index ? layouts->all.items[*index - 1] : NULL;
}
