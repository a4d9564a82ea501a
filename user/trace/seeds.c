/* Turns the JVM's roots into slots, each with the root of its paths. */
#include <uchar.h>

#include "trace/tracer.h"

#define MAX_NAME_CHARS 120
#define MAX_ATTEMPTS 1000

static void add_root(struct tracer *t, vaddr_t address, uint32_t node)
{
	if (address && address % 8 == 0)
		slots_add(t, (struct slot){ address, 0, node, t->epoch });
}

/* An object, as far as it takes to name a loader or a thread. */
struct peeked {
	vaddr_t address;
	const struct klass *klass; /* NULL for null, and for what is no object */
	const struct shape *shape; /* NULL for an array too */
	uint8_t head[OBJECT_HEAD_BYTES];
};

static int peek_through(struct tracer *t, vaddr_t slot, bool in_heap, struct peeked *object)
{
	vaddr_t found[2];
	uint64_t bytes;
	int ret;

	t->slot_window.end = 0;
	ret = tracer_read_slot(t,
			       &(struct slot){ slot, .flags = in_heap && t->layout.compressed_oops ?
								      SLOT_NARROW :
								      0 },
			       found);
	*object = (struct peeked){ ret > 0 ? found[0] : 0 };
	ret = ret > 0 ? tracer_peek(t, object->address, object->head, 24) : ret;
	if (ret < 0 || !object->address)
		return ret == -EFAULT ? 0 : ret;
	object->klass = tracer_class(t, object->head, &bytes);
	if (object->klass && !klass_is_array(object->klass))
		object->shape = shapes_find(&t->paths.shapes, object->klass);
	return 0;
}

/* Returns 1 for the boot, platform and class path loaders. */
static int loader_lasts(struct tracer *t, vaddr_t slot)
{
	static const char *const names[] = { "jdk.internal.loader.ClassLoaders$AppClassLoader",
					     "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
					     "sun.misc.Launcher$AppClassLoader",
					     "sun.misc.Launcher$ExtClassLoader" };
	struct peeked loader;

	TRY(peek_through(t, slot, false, &loader));
	for (size_t i = 0; loader.klass && i < ARRAY_SIZE(names); i++)
		if (!strcmp(loader.klass->name, names[i]))
			return 1;
	return !loader.address;
}

/* Asks again in each new era, so that a long list need not fit in one. */
#define ACROSS_MOVES(t, err, call)                     \
	({                                             \
		int moves_ret;                         \
		while ((moves_ret = (call)) == -EBUSY) \
			TRY(blocks_sync(t, err));      \
		TRY(moves_ret);                        \
		moves_ret;                             \
	})

static int list_classes(struct tracer *t, struct error *err)
{
	uint32_t root = paths_root(&t->paths, TIER_STATICS, "loaded classes");
	autovec loaded_classes classes = { 0 };
	automap struct map loaders = { 0 }; /* slot -> whether it lasts */

	TRY(roots_classes(t->gc->vm, &t->roots, &classes));
	vec_for_each(class, &classes) {
		if (class->loader_slot && !map_find(&loaders, class->loader_slot)) {
			int lasts = ACROSS_MOVES(t, err, loader_lasts(t, class->loader_slot));

			*map_at(&loaders, class->loader_slot) = lasts;
		}
		if (class->loader_slot && !*map_at(&loaders, class->loader_slot))
			continue;
		*map_at(&t->lasting_classes, class->klass) = 1;
		add_root(t, class->mirror_slot, root);
	}
	return 0;
}

/* As modified UTF-8, like the JVM's other names. */
static void encode(const char16_t *chars, size_t count, char *text)
{
	for (size_t i = 0; i < count; i++) {
		unsigned c = chars[i];

		if (c >= 0x800)
			*text++ = (char)(0xe0 | c >> 12);
		if (c >= 0x80 || !c)
			*text++ = (char)(c >= 0x800 ? 0x80 | (c >> 6 & 0x3f) : 0xc0 | c >> 6);
		*text++ = (char)(c >= 0x80 || !c ? 0x80 | (c & 0x3f) : c);
	}
	*text = 0;
}

/* Leaves the name empty if the thread has none yet. */
static int read_name(struct tracer *t, vaddr_t thread_slot, char name[3 * MAX_NAME_CHARS + 1])
{
	union {
		char16_t wide[MAX_NAME_CHARS];
		uint8_t latin1[MAX_NAME_CHARS];
	} chars;
	struct peeked object;
	uint8_t wide = 1;
	uint64_t count;

	name[0] = 0;
	TRY(peek_through(t, thread_slot, false, &object));
	if (!object.shape || !object.shape->name_offset)
		return 0;
	TRY(peek_through(t, object.address + object.shape->name_offset, true, &object));
	/* A String, whose one reference is to its characters; early on 8, just those. */
	if (object.shape && object.shape->coder_offset)
		TRY(tracer_peek(t, object.address + object.shape->coder_offset, &wide, 1));
	if (object.shape && object.shape->fields.len)
		TRY(peek_through(t, object.address + object.shape->fields.items[0]->offset, true,
				 &object));
	if (!object.klass || object.klass->shape != KLASS_PRIMITIVE_ARRAY)
		return 0;
	wide = wide != 0;
	count = MIN((uint64_t)load_u32(object.head, t->layout.length_offset)
				    << object.klass->element_shift >>
			    wide,
		    MAX_NAME_CHARS);
	TRY(tracer_peek(t, object.address + object.klass->base_bytes, &chars, count << wide));
	for (size_t i = wide ? 0 : count; i--;)
		chars.wide[i] = chars.latin1[i];
	encode(chars.wide, count, name);
	return 0;
}

static int root_of_thread(struct tracer *t, vaddr_t thread, const struct thread_roots *roots)
{
	const uint64_t *known = map_find(&t->threads, thread);
	char name[3 * MAX_NAME_CHARS + 1];
	autofree char *frame = NULL;
	uint32_t root;

	if (known)
		return (int)*known;
	TRY(read_name(t, roots->object_slot, name));
	frame = xasprintf("thread %s", name[0] ? name : "(unnamed)");
	root = paths_root(&t->paths, TIER_THREADS, frame);
	*map_at(&t->threads, thread) = root;
	add_root(t, roots->object_slot, root);
	return (int)root;
}

static int list_stack(struct tracer *t, const struct thread_roots *roots, uint32_t root)
{
	uint32_t node = paths_child(&t->paths, root,
				    paths_step(&t->paths, TIER_STACKS, "(local variable)"));

	for (vaddr_t at = roots->stack_start; at < roots->stack_end; at += BLOCK_BYTES) {
		TRY(window_fill(t, &t->window, at, MIN(at + BLOCK_BYTES, roots->stack_end), false));
		TRY(slots_add_guesses(t, &t->window,
				      (struct slot){ 0, 0, node, t->epoch, SLOT_ON_STACK }));
	}
	return 0;
}

static int list_thread(struct tracer *t, vaddr_t thread, bool with_stack)
{
	struct thread_roots roots;
	int ret = roots_of_thread(t->gc->vm, &t->roots, thread, &roots) ?:
			  root_of_thread(t, thread, &roots);

	if (ret > 0 && with_stack)
		ret = list_stack(t, &roots, ret);
	/* It has ended. */
	return ret == -EFAULT ? 0 : ret;
}

static int list_threads(struct tracer *t, bool with_stacks, struct error *err)
{
	autovec address_list threads = { 0 };
	int ret = -EAGAIN;

	for (int attempt = 0; ret == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++)
		ret = threads_list(t->gc->vm, &threads);
	TRY(ret);
	vec_for_each(thread, &threads) {
		if (with_stacks && !t->committing)
			TRY(list_thread(t, *thread, true));
		else
			ACROSS_MOVES(t, err, list_thread(t, *thread, with_stacks));
	}
	return 0;
}

/* The JVM's archive of objects has a part that is never collected, whatever points to it. */
static int push_archive(struct tracer *t, const struct region *region, uint32_t root)
{
	uint64_t bytes;

	TRY(window_fill(t, &t->window, region->start, region->top, false));
	for (vaddr_t at = region->start; at < region->top; at += bytes) {
		if (!tracer_class(t, t->window.bytes + (at - region->start), &bytes))
			break;
		tracer_push(t, at, root);
	}
	return 0;
}

static int list_handles(struct tracer *t, enum tier tier)
{
	uint32_t root =
		paths_root(&t->paths, tier, tier == TIER_JNI ? "JNI global" : "JVM internal");
	autovec address_list slots = { 0 };

	vec_for_each(region, &t->listing.regions)
		if (tier == TIER_VM && region->immortal)
			TRY(push_archive(t, region, root));
	(tier == TIER_JNI ? roots_jni : roots_vm)(t->gc->vm, &t->roots, &slots);
	vec_for_each(slot, &slots)
		add_root(t, *slot, root);
	return 0;
}

int seeds_list(struct tracer *t, enum tier tier, struct error *err)
{
	int moved;

	switch (tier) {
	case TIER_STATICS:
		TRY(list_classes(t, err));
		return list_threads(t, false, err);
	case TIER_STACKS:
		/* For tops that take in the newest objects. */
		moved = blocks_sync(t, err);
		TRY(moved);
		return moved && !t->committing ? -EBUSY : list_threads(t, true, err);
	case TIER_JNI:
	case TIER_VM:
		return list_handles(t, tier);
	default:
		return 0;
	}
}

static bool first_link(struct tracer *t, vaddr_t key)
{
	uint64_t *links = map_at(&t->linked, key);

	return !(*links)++;
}

void seeds_of_instance(struct tracer *t, const struct site *site)
{
	const struct klass *klass = site->klass;

	if (site->node != t->paths.overflow_root &&
	    !map_find(&t->lasting_classes, klass->address) && first_link(t, klass->address + 1))
		add_root(t, roots_mirror_slot(t->gc->vm, &t->roots, klass->address),
			 paths_child(&t->paths, site->node,
				     paths_class_step(&t->paths, klass, "class")));
}

void seeds_of_mirror(struct tracer *t, vaddr_t klass, uint32_t node)
{
	struct class_slots slots;

	if (!first_link(t, klass))
		return;
	slots = roots_of_class(t->gc->vm, &t->roots, klass);
	add_root(t, slots.array_mirror, node);
	if (slots.constants)
		add_root(t, slots.constants,
			 paths_child(&t->paths, node,
				     paths_step(&t->paths, TIER_STATICS,
						"java.lang.Class.(constants)")));
}
