#include "process/thread_locks.h"

#define OWNABLE_LOCK "java.util.concurrent.locks.AbstractOwnableSynchronizer"

static int add_lock(struct heap *heap, struct java_thread *thread, enum lock_role role,
		    uint32_t frame, struct heap_object object)
{
	const struct klass *mirrored = NULL;
	vaddr_t klass = 0;

	if (object.class->klass.shape == KLASS_MIRROR)
		TRY(heap_read(heap, object.address + heap->layouts.roots.mirror_klass, &klass,
			      sizeof(klass)));
	if (klass)
		mirrored = classes_find(heap->gc->classes, klass);
	vec_push(&thread->locks, (struct thread_lock){ role, frame, object.address,
						       xstrdup(object.class->klass.name),
						       mirrored ? xstrdup(mirrored->name) : NULL });
	return 0;
}

/* Returns 1 if it has set *object. */
static int add_monitor(struct stack_reader *reader, struct java_thread *thread, enum lock_role role,
		       vaddr_t monitor, struct heap_object *object)
{
	vaddr_t slot = monitor_object_slot(reader->heap->gc->vm, &reader->at, monitor);
	int ret = slot ? heap_follow_handle(reader->heap, slot, object) : 0;

	return unless_missing(ret <= 0					       ? ret :
			      add_lock(reader->heap, thread, role, 0, *object) ?:
										 1);
}

static int add_blocker(struct heap *heap, struct heap_object object, struct java_thread *thread,
		       struct wanted_lock *wanted)
{
	struct heap_object blocker, owner;
	int ret = heap_follow_field(&heap->reader, object, "parkBlocker", &blocker);

	if (ret <= 0)
		return ret;
	TRY(add_lock(heap, thread, LOCK_PARKED_ON, 0, blocker));
	TRY(heap_cast(&blocker, OWNABLE_LOCK));
	ret = heap_follow_field(&heap->reader, blocker, "exclusiveOwnerThread", &owner);
	if (ret <= 0)
		return ret;
	return heap_cast(&owner, "java.lang.Thread") ?:
		       heap_read_field(&heap->reader, owner, "tid", T_LONG, &wanted->owner_id);
}

static int add_held(struct heap *heap, const struct thread_stack *stack,
		    const struct stack_lock *lock, vaddr_t pending, struct java_thread *thread)
{
	struct heap_object object;
	vaddr_t address;

	TRY(stack_decode(heap, stack, lock->sp, lock->word, lock->is_narrow, &address));
	if (address <= NOWHERE)
		return 0;
	TRY(heap_object_at(&heap->reader, address, &object));
	/* The frame has made room for the lock that it is waiting for. */
	return object.address == pending && !lock->frame ?
		       0 :
		       add_lock(heap, thread, LOCK_HELD, lock->frame, object);
}

int thread_locks_read(struct stack_reader *reader, const struct thread_stack *stack,
		      struct heap_object object, struct java_thread *thread,
		      struct wanted_lock *wanted)
{
	const struct scope *top = stack->java.frames.items;
	struct heap_object pending = { 0 }, waiting;

	if (!stack->java.frames.len)
		return 0;
	/* On its way out of Object.wait() a thread enters the monitor again. */
	if (stack->copy->pending || !strcmp(thread_state(thread->status), "BLOCKED")) {
		vaddr_t monitor = stack->copy->pending ?: stack->copy->waiting;

		TRY(add_monitor(reader, thread, LOCK_WANTED, monitor, &pending));
		wanted->monitor_owner = monitor_owner(reader->heap->gc->vm, &reader->at, monitor);
	} else {
		TRY(add_monitor(reader, thread, LOCK_WAITED_ON, stack->copy->waiting, &waiting));
	}
	if (top->method->is_native && !strcmp(top->method->name, "park"))
		TRY(unless_missing(add_blocker(reader->heap, object, thread, wanted)));
	vec_for_each(lock, &stack->java.locks)
		TRY(unless_missing(add_held(reader->heap, stack, lock, pending.address, thread)));
	return 0;
}

/* A thread that waits on a monitor has let go of it, though its frames still list it. */
static void list_holders(const thread_list *threads, struct map *holders)
{
	vec_for_each(thread, threads) {
		const struct thread_lock *first = thread->locks.items;

		vec_for_each(lock, &thread->locks)
			if (lock->role == LOCK_HELD &&
			    (first->role == LOCK_HELD || first->address != lock->address))
				*map_at(holders, lock->address | 1) = thread - threads->items + 1;
	}
}

static void find_circles(thread_list *threads)
{
	autofree size_t *met_from = xcalloc(threads->len + 1, sizeof(*met_from));

	for (size_t first = 1; first <= threads->len; first++) {
		size_t at = first;

		for (; at && !met_from[at]; at = threads->items[at - 1].blocked_by)
			met_from[at] = first;
		for (; at && met_from[at] == first && !threads->items[at - 1].is_deadlocked;
		     at = threads->items[at - 1].blocked_by)
			threads->items[at - 1].is_deadlocked = true;
	}
}

void thread_locks_link(const struct stack_reader *reader, thread_list *threads,
		       wanted_locks *wanted)
{
	autovec VEC(struct thread_marks) marks = { 0 };
	automap struct map holders = { 0 }, by_id = { 0 }, by_owner = { 0 };

	vec_sort(wanted, compare_u64);
	list_holders(threads, &holders);
	for (size_t i = 0; i < threads->len; i++) {
		vec_push(&marks, thread_marks_of(reader->heap->gc->vm, &reader->at,
						 threads->items[i].address));
		*map_at(&by_id, (threads->items[i].virtual_id ?: threads->items[i].id) |
					1ULL << 63) = i + 1;
	}
	for (size_t i = 0; i < threads->len; i++) {
		const struct thread_lock *lock = thread_wanted_lock(&threads->items[i]);
		const struct wanted_lock *said = bsearch(&threads->items[i].address, wanted->items,
							 wanted->len, sizeof(*said), compare_u64);
		uint64_t *owner;

		if (!lock || !said)
			continue;
		owner = said->owner_id ? map_at(&by_id, said->owner_id | 1ULL << 63) :
					 map_at(&by_owner, said->monitor_owner | 1ULL << 63);
		for (size_t other = 0; said->monitor_owner && !*owner && other < marks.len; other++)
			*owner = thread_marks_match(&marks.items[other], said->monitor_owner) ?
					 other + 1 :
					 0;
		threads->items[i].blocked_by = *owner || !said->monitor_owner ?
						       *owner :
						       *map_at(&holders, lock->address | 1);
		/* It got the lock just after its stack was read. */
		if (threads->items[i].blocked_by == i + 1)
			threads->items[i].blocked_by = 0;
	}
	find_circles(threads);
}
