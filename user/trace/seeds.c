/* Turns the JVM's roots into slots, each with the root of its paths. */
#include "heap/objects.h"
#include "heap/roots.h"
#include "trace/tracer.h"

#define MAX_NAME_CHARS 120

static void add_root(struct tracer *t, vaddr_t address, uint32_t node)
{
	if (address && address % 8 == 0)
		slots_add(t, (struct slot){ address, 0, node, t->epoch });
}

/* A thread may have ended or be half made, and a loader may be gone. */
static int unless_broken(int result)
{
	return result == -EFAULT || result == -EBADMSG || result == -ENOENT ? 0 : result;
}

/* Returns 1 for the boot, platform and class path loaders. */
static int loader_lasts(struct tracer *t, vaddr_t slot)
{
	static const char *const names[] = { "jdk.internal.loader.ClassLoaders$AppClassLoader",
					     "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
					     "sun.misc.Launcher$AppClassLoader",
					     "sun.misc.Launcher$ExtClassLoader" };
	struct heap_object loader;
	int ret = heap_follow_handle(&t->heap, slot, &loader);

	for (size_t i = 0; ret > 0 && i < ARRAY_SIZE(names); i++)
		if (!strcmp(loader.class->klass.name, names[i]))
			return 1;
	return ret < 0 ? unless_broken(ret) : !ret;
}

/* Asks again after objects have moved, so that a long list need not fit between two collections. */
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

	TRY(roots_classes(t->gc->vm, &t->heap.layouts.roots, &classes));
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

/* Leaves *name NULL if the thread has none yet. */
static int read_name(struct tracer *t, vaddr_t thread_slot, char **name)
{
	struct heap_object thread, string = { 0 };
	int ret = heap_follow_handle(&t->heap, thread_slot, &thread);

	if (ret > 0)
		ret = heap_cast(&thread, "java.lang.Thread") ?:
			      heap_follow_field(&t->heap, thread, "name", &string);
	if (ret > 0)
		ret = heap_read_string(&t->heap, string, MAX_NAME_CHARS, name);
	return unless_broken(ret);
}

static int root_of_thread(struct tracer *t, vaddr_t thread, const struct thread_roots *roots)
{
	const uint64_t *known = map_find(&t->threads, thread);
	autofree char *name = NULL, *frame = NULL;
	uint32_t root;

	if (known)
		return (int)*known;
	TRY(read_name(t, roots->object_slot, &name));
	frame = xasprintf("thread %s", name && *name ? name : "(unnamed)");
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
	int ret = roots_of_thread(t->gc->vm, &t->heap.layouts.roots, thread, &roots) ?:
			  root_of_thread(t, thread, &roots);

	if (ret > 0 && with_stack)
		ret = list_stack(t, &roots, ret);
	/* It has ended. */
	return ret == -EFAULT ? 0 : ret;
}

static int list_threads(struct tracer *t, bool with_stacks, struct error *err)
{
	autovec address_list threads = { 0 };

	TRY(threads_list_patiently(t->gc->vm, &threads));
	vec_for_each(thread, &threads) {
		if (with_stacks && !t->committing)
			TRY(list_thread(t, *thread, true));
		else
			ACROSS_MOVES(t, err, list_thread(t, *thread, with_stacks));
	}
	return 0;
}

static int list_handles(struct tracer *t, enum tier tier)
{
	uint32_t root =
		paths_root(&t->paths, tier, tier == TIER_JNI ? "JNI global" : "JVM internal");
	autovec address_list slots = { 0 }, immortal = { 0 };

	if (tier == TIER_VM)
		TRY(roots_immortal(&t->heap, &t->listing, &immortal));
	vec_for_each(object, &immortal)
		tracer_push(t, *object, root);
	(tier == TIER_JNI ? roots_jni : roots_vm)(t->gc->vm, &t->heap.layouts.roots, &slots);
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
		add_root(t, roots_mirror_slot(t->gc->vm, &t->heap.layouts.roots, klass->address),
			 paths_child(&t->paths, site->node,
				     paths_class_step(&t->paths, klass, "class")));
}

void seeds_of_mirror(struct tracer *t, vaddr_t klass, uint32_t node)
{
	struct class_slots slots;

	if (!first_link(t, klass))
		return;
	slots = roots_of_class(t->gc->vm, &t->heap.layouts.roots, klass);
	add_root(t, slots.array_mirror, node);
	if (slots.constants)
		add_root(t, slots.constants,
			 paths_child(&t->paths, node,
				     paths_step(&t->paths, TIER_STATICS,
						"java.lang.Class.(constants)")));
}
