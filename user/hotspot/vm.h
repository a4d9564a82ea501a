/* A HotSpot JVM: where things are in its memory, and its flags. */
#pragma once

#include "base/text_map.h"
#include "hotspot/object.h"
#include "target/image.h"

struct vm {
	struct source *source;
	struct mem *mem;
	struct image *libjvm;
	struct text_map names; /* see vmstructs.h */
	struct text_map flags; /* name -> the value's address */
	unsigned jdk; /* 8, 11, 17, ... */
	char version[64];
	vaddr_t heap; /* the CollectedHeap */
	struct object_layout layout;
};

/* On failure too, *out is for vm_close(). */
int vm_open(struct source *source, struct vm **out, struct error *err) must_check;
void vm_close(struct vm *vm);

/* A name from vmStructs or, failing that, the address of that symbol of libjvm.so; or UNKNOWN. */
uint64_t vm_find(const struct vm *vm, const char *name);

static inline const char *vm_first_present(const struct vm *vm, const char *name, const char *other)
{
	return vm_find(vm, name) != UNKNOWN ? name : other;
}

/* The pointer at base + offset; 0 if either is missing, or it cannot be read. */
static inline vaddr_t vm_follow(const struct vm *vm, vaddr_t base, uint64_t offset)
{
	vaddr_t pointer;

	return base && offset != UNKNOWN && !mem_u64(vm->mem, base + offset, &pointer) ? pointer :
											 0;
}

/* One row of a table of what a module needs to know. A rename in HotSpot costs one more name. */
struct vm_need {
	size_t member; /* offset of the uint64_t that takes the answer */
	bool optional; /* UNKNOWN if absent, where others fail */
	const char *names[4];
};

#define VM_NEED(type, member, ...)             \
	{                                      \
		offsetof(type, member), false, \
		{                              \
			__VA_ARGS__            \
		}                              \
	}
#define VM_WANT(type, member, ...)            \
	{                                     \
		offsetof(type, member), true, \
		{                             \
			__VA_ARGS__           \
		}                             \
	}

int vm_resolve_needs(const struct vm *vm, const struct vm_need *needs, size_t count, void *answers,
		     struct error *err) must_check;

#define vm_resolve(vm, needs, answers, err) \
	vm_resolve_needs(vm, needs, ARRAY_SIZE(needs), answers, err)

static inline int vm_read_failed(const struct vm *vm, int code, const char *what, struct error *err)
{
	return source_read_failed(vm->source, code, what, err);
}

/* Whether it is a later release than any that the tests run on. */
bool vm_is_newer_than_tested(const struct vm *vm);

/* Refuses a JVM whose `what` fails a self-check. Returns -ENOTSUP. */
int vm_unknown_layout(const struct vm *vm, const char *what, struct error *err);

/* The type of a flag decides how many bytes it has. */
enum vm_flag_type { VM_FLAG_BOOL = 1, VM_FLAG_INT = 4, VM_FLAG_SIZE = 8 };

/* UNKNOWN if this JVM has no such flag. VM_FLAG_INT also serves for small intx values. */
uint64_t vm_flag(const struct vm *vm, const char *name, enum vm_flag_type type);

static inline bool vm_flag_is_on(const struct vm *vm, const char *name)
{
	return vm_flag(vm, name, VM_FLAG_BOOL) == 1;
}

/* The main class or jar, without its arguments, which can hold secrets. NULL if unknown. */
char *vm_main(const struct vm *vm);

/* The names under which JDKs export the address of a pointer to a class of java.lang. */
#define WELL_KNOWN_KLASS(name)                                                   \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]", \
		"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
