#include "heap/layouts.h"

#define MAX_DEPTH 256
#define MAX_FIELDS (1 << 17)

int types_open(struct types *types, const struct vm *vm, struct classes *classes, struct error *err)
{
	*types = (struct types){ vm, classes, .layout = vm->layout,
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(field_layout_read(vm, &types->fields, err));
	TRY(root_layout_read(vm, &types->roots, err));
	if (!types_read(types, classes_at(classes, 0)->address))
		return vm_unknown_layout(vm, "the fields of java.lang.Object", err);
	return 0;
}

static void type_free(struct type *type)
{
	for (size_t i = 0; i < type->own_fields; i++)
		free(type->fields.items[i].name);
	vec_for_each(member, &type->statics)
		free(member->name);
	vec_free(&type->fields);
	vec_free(&type->statics);
	vec_free(&type->references);
	vec_free(&type->steps);
	free(type->klass.name);
	free(type);
}

void types_close(struct types *types)
{
	vec_for_each(type, &types->all)
		type_free(*type);
	vec_free(&types->all);
	map_free(&types->by_class);
	map_free(&types->by_address);
}

static enum basic basic_of(char signature)
{
	static const char letters[] = "ZCFDBSIJ";
	const char *letter = signature ? strchr(letters, signature) : NULL;

	return letter ? BOOLEAN + (letter - letters) : OBJECT;
}

static int add_member(const struct field *field, void *context)
{
	struct type *type = context;
	struct member member = { field->offset, basic_of(field->signature[0]), field->is_injected };

	/* Only a mirror's are of use: they hold the class's signers and its like. */
	if (field->is_injected && (type->klass.shape != KLASS_MIRROR || member.basic != OBJECT))
		return 0;
	if (type->statics.len == UINT16_MAX - 256 || type->own_fields == UINT16_MAX)
		return -E2BIG;
	member.name = xstrdup(field->name);
	vec_push(field->is_static ? &type->statics : &type->fields, member);
	type->own_fields = type->fields.len;
	return 0;
}

static void add_step(struct type *type, const struct member *field)
{
	unsigned bytes = basic_bytes(field->basic);

	vec_push(&type->steps, (struct field_step){ field->offset, bytes, 64 - 8 * bytes,
						    field->basic == OBJECT });
	type->field_bytes += bytes;
}

static int add_members(const struct types *types, struct type *type)
{
	autocache struct mem *cache = mem_cache_new(types->vm->mem);
	unsigned reference_bytes = types->layout.compressed_oops ? 4 : 8;
	struct vm vm = *types->vm;

	vm.mem = cache;
	type->mirror_slot = roots_mirror_slot(&vm, &types->roots, type->klass.address);
	if (klass_is_array(&type->klass))
		return 0;
	type->constants_slot = roots_of_class(&vm, &types->roots, type->klass.address).constants;
	TRY(fields_each(&vm, &types->fields, type->klass.address, add_member, type));
	for (size_t i = 0; type->super && i < type->super->fields.len; i++)
		vec_push(&type->fields, type->super->fields.items[i]);
	vec_for_each(field, &type->fields) {
		if ((uint64_t)field->offset +
			    (field->basic == OBJECT ? reference_bytes : basic_bytes(field->basic)) >
		    type->klass.base_bytes)
			return -EBADMSG;
		if (field->basic == OBJECT)
			vec_push(&type->references, field->offset);
		if (!field->is_injected)
			add_step(type, field);
	}
	for (size_t i = 0; i < MIN(type->references.len, FEW_REFERENCES); i++)
		type->first_references[i] = type->references.items[i];
	return type->fields.len > MAX_FIELDS ? -E2BIG : 0;
}

/* The name that the JVM stores. Before hidden classes, a suffix is made up only for show. */
static char *stored_name(const struct vm *vm, const char *shown)
{
	char *name = xstrdup(shown);

	for (char *at = name; *at; at++)
		if (*at == '.')
			*at = '/';
		else if (*at == '/')
			*at = vm->jdk < 15 ? '\0' : '+';
	return name;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static struct type *find(struct types *types, vaddr_t address, int depth)
{
	const struct klass *klass =
		depth < MAX_DEPTH ? classes_find(types->classes, address) : NULL;
	const uint64_t *known = klass ? map_find(&types->by_class, klass->id + 1) : NULL;
	struct type *super = NULL;
	vaddr_t super_address;
	struct type *type;

	if (known || !klass)
		return known ? types->all.items[*known - 1] : NULL;
	if (klass_is_array(klass))
		super = types->all.items[0];
	else if (mem_u64(types->vm->mem, address + vm_find(types->vm, "Klass::_super"),
			 &super_address) < 0 ||
		 (super_address && !(super = find(types, super_address, depth + 1))))
		return NULL;
	type = xcalloc(1, sizeof(*type));
	*type = (struct type){ *klass, super };
	type->klass.name = stored_name(types->vm, klass->name);
	type->element = klass->shape == KLASS_PRIMITIVE_ARRAY && !klass->is_filler ?
				basic_of(klass->name[1]) :
				OBJECT;
	if (add_members(types, type) < 0 ||
	    (klass_is_array(klass) && !klass->is_filler &&
	     1U << klass->element_shift !=
		     (type->element == OBJECT && types->layout.compressed_oops ?
			      4 :
			      basic_bytes(type->element)))) {
		type_free(type);
		return NULL;
	}
	type->is_plain = !klass->is_filler && klass->shape != KLASS_OBJECT_ARRAY &&
			 type->references.len <= FEW_REFERENCES;
	vec_push(&types->all, type);
	*map_at(&types->by_class, klass->id + 1) = types->all.len;
	*map_at(&types->by_address, address) = types->all.len;
	return type;
}

struct type *types_read(struct types *types, vaddr_t klass)
{
	struct type *type;

	pthread_mutex_lock(&types->lock);
	type = find(types, klass, 0);
	/* A class from the CDS archive has objects there before it is loaded. */
	if (type && !type->mirror_slot)
		type->mirror_slot = roots_mirror_slot(types->vm, &types->roots, klass);
	pthread_mutex_unlock(&types->lock);
	return type;
}

struct type *types_known(const struct types *types, vaddr_t klass)
{
	const uint64_t *index = klass ? map_find(&types->by_address, klass) : NULL;

	return index ? types->all.items[*index - 1] : NULL;
}
