#include "alloc/followed.h"

#include "base/random.h"

/* A pause looks once at each new object, and at most twice at each survivor. */
#define MAX_NEW 1024
#define MAX_SURVIVORS 512
#define MAX_PAUSE_NS (800.0 * NS_PER_US)
#define LEAST_SHARE 0.25
#define KEPT_SHARE 0.875
#define FORWARDED_TAG 3

struct followed *followed_start(struct gc *gc, struct alloc_probes *probes,
				const struct follow_plan *plan)
{
	struct followed *followed = xcalloc(1, sizeof(*followed));

	followed->gc = gc;
	followed->probes = probes;
	followed->table = alloc_probes_following(probes);
	followed->layout = plan->layout;
	followed->random = random_seed();
	for (uint32_t slot = 0; slot < LULL_MAX_FOLLOWED; slot++)
		alloc_probes_offer_slot(probes, slot);
	followed->table->is_on = true;
	return followed;
}

void followed_add(struct followed *followed, uint32_t slot, struct followed_object object)
{
	uint64_t collected_ns = followed->table->collected_ns;

	if (slot < LULL_MAX_FOLLOWED) {
		followed->objects[slot] = object;
		return;
	}
	followed->lost_samples++;
	followed->lost_bytes += object.weight;
	if (object.born_ns < collected_ns)
		return;
	followed->lost_new_bytes = followed_lost_new_bytes(followed) + object.weight;
	followed->lost_new_since_ns = collected_ns;
}

double followed_lost_new_bytes(const struct followed *followed)
{
	return followed->lost_new_since_ns == followed->table->collected_ns ?
		       followed->lost_new_bytes :
		       0;
}

static void release(struct followed *followed, uint32_t slot)
{
	followed->objects[slot].weight = 0;
	followed->table->slots[slot].address = FOLLOWED_FREE;
	alloc_probes_offer_slot(followed->probes, slot);
}

void followed_lose(struct followed *followed, uint32_t slot)
{
	followed_add(followed, LULL_NO_SLOT, followed->objects[slot]);
	release(followed, slot);
}

/* A young collection frees a large array of primitives once it is dead, but no other large object.
 */
bool followed_has_survivor(const struct followed *followed, uint32_t slot)
{
	const volatile struct lull_followed *own = &followed->table->slots[slot];

	return followed->objects[slot].weight && own->address > FOLLOWED_LOST &&
	       (own->survived ||
		(own->outlasted && followed->objects[slot].klass.shape == KLASS_PRIMITIVE_ARRAY));
}

/* A probe cannot read a page of a bitmap that the JVM has never touched. This read maps it. */
static void prepare_marks(struct followed *followed, vaddr_t address)
{
	const __auto_type bitmap = &followed->layout.bitmap;
	uint8_t unused;

	for (size_t i = 0; i < ARRAY_SIZE(bitmap->bits) && bitmap->bits[i]; i++)
		if (address >= bitmap->start && address < bitmap->end)
			(void)!mem_u8(followed->gc->vm->mem,
				      bitmap->bits[i] +
					      ((address - bitmap->start) >> bitmap->shift) / 8,
				      &unused);
}

typedef VEC(struct followed_object *) object_group;

static int by_stack(const void *left, const void *right)
{
	const struct followed_object *const *a = left, *const *b = right;

	return COMPARE((*a)->stack, (*b)->stack) ?: COMPARE((*a)->born_ns, (*b)->born_ns);
}

/* If each lighter object is kept in proportion to its weight, `count` remain. */
static double least_weight(const object_group *group, double count)
{
	double least = 0;

	for (size_t heavy = 0, before = SIZE_MAX; heavy != before;) {
		double light_bytes = 0;

		before = heavy;
		heavy = 0;
		vec_for_each(object, group) {
			bool is_heavy = least && (*object)->weight > least;

			heavy += is_heavy;
			light_bytes += is_heavy ? 0 : (*object)->weight;
		}
		before = least ? MIN(before, heavy) : SIZE_MAX;
		least = light_bytes / MAX(count - (double)heavy, 1);
	}
	return least;
}

/* Taking them in the order of their stacks keeps the sum of each stack to within one weight. */
static void thin(struct followed *followed, object_group *group, double most)
{
	double least, passed;

	if ((double)group->len <= most)
		return;
	least = least_weight(group, most * KEPT_SHARE);
	passed = random_share(&followed->random) * least;
	vec_sort(group, by_stack);
	vec_for_each(object, group) {
		if ((*object)->weight >= least)
			continue;
		passed += (*object)->weight;
		if (passed < least) {
			release(followed, *object - followed->objects);
		} else {
			passed -= least;
			(*object)->weight = least;
		}
	}
}

/* On a machine where a look is slow, fewer objects are followed. */
static double affordable_share(const volatile struct lull_following *table)
{
	double look_ns = (double)table->long_pass_ns / (double)MAX(table->long_pass_looks, 1);

	return MAX(MAX_PAUSE_NS / MAX(look_ns * (MAX_NEW + 2 * MAX_SURVIVORS), MAX_PAUSE_NS),
		   LEAST_SHARE);
}

void followed_tend(struct followed *followed)
{
	autovec object_group new = { 0 }, survivors = { 0 };
	double share = affordable_share(followed->table);

	for (uint32_t slot = 0; slot < LULL_MAX_FOLLOWED; slot++) {
		struct followed_object *object = &followed->objects[slot];
		vaddr_t address = followed->table->slots[slot].address;

		if (!object->weight)
			continue;
		if (address == FOLLOWED_DEAD) {
			release(followed, slot);
		} else if (address == FOLLOWED_LOST) {
			followed_lose(followed, slot);
		} else {
			object_group *group =
				followed_has_survivor(followed, slot) ? &survivors : &new;

			if (address != object->prepared_at)
				prepare_marks(followed, object->prepared_at = address);
			vec_push(group, object);
		}
	}
	thin(followed, &new, share * MAX_NEW);
	thin(followed, &survivors, share * MAX_SURVIVORS);
}

/* 1 if the object is there, 0 if it is not, or a negative errno if that cannot be told now. */
static int is_at(const struct followed *followed, uint32_t slot, vaddr_t address)
{
	const volatile struct lull_followed *own = &followed->table->slots[slot];
	uint64_t bytes = followed->objects[slot].bytes, move_seq;
	const struct vm *vm = followed->gc->vm;
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	const struct klass *klass = &followed->objects[slot].klass;
	int ret;

	if (own->is_moving)
		return -EBUSY;
	TRY(gc_move_seq(followed->gc, &move_seq));
	ret = gc_confirm(followed->gc, move_seq,
			 mem_read(vm->mem, address, head, MIN(bytes, sizeof(head))));
	if (own->is_moving || own->address != address || (head[0] & FORWARDED_TAG) == FORWARDED_TAG)
		return -EBUSY;
	if (ret < 0)
		return ret == -EFAULT ? 0 : ret;
	if (object_key_klass(&vm->layout, object_key(&vm->layout, head)) != own->klass)
		return 0;
	return !klass->address || classes_object_size(followed->gc->classes, klass, head) == bytes;
}

size_t followed_verify(struct followed *followed)
{
	size_t left = 0;

	for (uint32_t slot = 0; slot < LULL_MAX_FOLLOWED; slot++) {
		vaddr_t address = followed->table->slots[slot].address;
		int found;

		if (!followed_has_survivor(followed, slot) ||
		    followed->objects[slot].verified_at == address)
			continue;
		found = is_at(followed, slot, address);
		if (found > 0)
			followed->objects[slot].verified_at = address;
		if (!found)
			followed_lose(followed, slot);
		left += found < 0;
	}
	return left;
}
