/* The Java methods that are met on stacks. For one thread. A method outlasts its class, and the
 * JVM. */
#pragma once

#include "hotspot/class_name.h"
#include "hotspot/classes.h"

struct line_start {
	uint32_t bci, line;
};

/* Its texts are in modified UTF-8. */
struct java_method {
	uint32_t index; /* in methods.all */
	vaddr_t klass;
	char *class_name; /* as jcmd prints it */
	char *name, *signature;
	char *file; /* NULL if the class does not name it */
	bool is_native, is_static;
	uint16_t flags; /* of its ConstMethod */
	vaddr_t end; /* of that */
	uint32_t locals; /* words, with its arguments */
	vaddr_t code; /* its bytecodes */
	uint32_t code_bytes;
	VEC(struct line_start) lines;
};

struct method_layout {
	struct name_layout names;
	uint64_t constant, access, pool, size, flags, code_bytes, name, signature, locals,
		arguments;
	uint64_t code, pool_size, pool_length, holder, holder_pool, pool_file, holder_file;
};

struct methods {
	const struct vm *vm;
	struct classes *classes;
	struct method_layout at;
	VEC(struct java_method *) all;
	struct map by_address; /* of a Method -> an index of `all` + 1 */
	struct map by_code; /* likewise, by a hash of its bytecodes' address and all its names */
	struct map reference_locals; /* by a method's index and a bci */
	bool knows_opcodes;
};

/* On failure too, they are for methods_close(). */
int methods_open(struct methods *methods, const struct vm *vm, struct classes *classes,
		 struct error *err) must_check;
void methods_close(struct methods *methods);

/* NULL if that is no Method. */
const struct java_method *methods_find(struct methods *methods, vaddr_t address);

/*
 * A class can be unloaded or redefined, and its Methods' addresses given to others. After this call
 * each is read again. One that is still the same gives the same struct.
 */
void methods_expire(struct methods *methods);

/* As bytecodes_reference_locals(), for a method that is on a stack. */
bool methods_reference_locals(struct methods *methods, const struct java_method *method,
			      uint32_t bci, uint64_t *locals);

/* 0 if it is not known. */
uint32_t method_line(const struct java_method *method, uint32_t bci);

bool method_is(const struct java_method *method, const char *class_name, const char *name);
