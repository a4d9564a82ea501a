#include "hotspot/mark.h"

#define MAX_TRIES 8
#define BIASED_THREAD_SHIFT 10
#define LIGHTWEIGHT_MODE 2
#define FIRST_JDK_WITH_ONE_LOCKING_MODE 26

/* The low two bits. */
enum { TAG_LOCKED, TAG_UNLOCKED, TAG_MONITOR, TAG_FORWARDED, TAG_MASK = 3 };

#define MARK(name) "markWord::" name, "markOopDesc::" name

static const struct vm_need mark_needs[] = {
	VM_NEED(struct mark_layout, age_shift, MARK("age_shift")),
	VM_NEED(struct mark_layout, hash_shift, MARK("hash_shift")),
	VM_NEED(struct mark_layout, hash_mask, MARK("hash_mask")),
	VM_WANT(struct mark_layout, bias_pattern, MARK("biased_lock_pattern")),
	VM_NEED(struct mark_layout, monitor_header, "ObjectMonitor::_header",
		"ObjectMonitor::_metadata"),
};

int mark_layout_read(const struct vm *vm, struct mark_layout *at, struct error *err)
{
	TRY(vm_resolve(vm, mark_needs, at, err));
	if (at->age_shift > 32 || at->hash_shift > 32 || at->hash_mask > UINT32_MAX)
		return vm_unknown_layout(vm, "the mark word", err);
	at->mem = vm->mem;
	at->lightweight = vm->jdk >= FIRST_JDK_WITH_ONE_LOCKING_MODE ||
			  vm_flag(vm, "LockingMode", VM_FLAG_INT) == LIGHTWEIGHT_MODE;
	if (vm_flag_is_on(vm, "UseObjectMonitorTable"))
		at->monitor_header = UNKNOWN;
	return 0;
}

static struct mark of_header(const struct mark_layout *at, enum lock_state lock, uint64_t header)
{
	return (struct mark){ lock, true, header >> at->age_shift & MAX_AGE,
			      header >> at->hash_shift & at->hash_mask };
}

/*
 * A dead object can point to a monitor that was freed. A real header is unlocked, and has no more.
 */
static struct mark of_displaced(const struct mark_layout *at, enum lock_state lock, uint64_t header)
{
	if ((header & 7) == TAG_UNLOCKED && header >> at->hash_shift <= at->hash_mask)
		return of_header(at, lock, header);
	return (struct mark){ lock };
}

/* Until a thread takes it, an object that can be biased is simply unlocked. Neither has a hash. */
static struct mark of_biasable(const struct mark_layout *at, uint64_t word)
{
	struct mark mark =
		of_header(at, word >> BIASED_THREAD_SHIFT ? LOCK_BIASED : LOCK_UNLOCKED, word);

	mark.hash = 0;
	return mark;
}

struct mark mark_decode(const struct mark_layout *at, vaddr_t object, uint64_t word)
{
	struct mark mark = { LOCK_UNKNOWN };

	for (int tries = 0; tries < MAX_TRIES && (word & TAG_MASK) != TAG_FORWARDED; tries++) {
		bool inflated = (word & TAG_MASK) == TAG_MONITOR;
		enum lock_state lock = inflated ? LOCK_INFLATED : LOCK_STACK;
		uint64_t header, before = word;

		if ((word & 7) == at->bias_pattern)
			return of_biasable(at, word);
		if ((word & TAG_MASK) == TAG_UNLOCKED)
			return of_header(at, LOCK_UNLOCKED, word);
		if (inflated ? at->monitor_header == UNKNOWN : at->lightweight)
			return of_header(at, inflated ? LOCK_INFLATED : LOCK_LIGHTWEIGHT, word);
		/* A word of 0, which cannot be followed, is a stack lock that is being inflated. */
		if (mem_u64(at->mem, inflated ? word - TAG_MONITOR + at->monitor_header : word,
			    &header) < 0)
			header = 0;
		/*
		 * The frame or the monitor holds this object's header only while the word says so.
		 */
		mark = (struct mark){ lock };
		if (mem_u64(at->mem, object, &word) < 0)
			break;
		if (word && word == before)
			return of_displaced(at, lock, header);
	}
	return mark;
}

const char *lock_state_name(enum lock_state state)
{
	static const char *const names[] = { "unlocked", "biased", "stack-locked", "lightweight",
					     "inflated" };

	return names[state];
}
