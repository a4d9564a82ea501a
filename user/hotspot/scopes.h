/* What the compiler recorded for one place in a compiled method: the inlined calls, and where
 * objects are. */
#pragma once

#include "hotspot/code.h"
#include "hotspot/methods.h"

#define NO_BCI UINT32_MAX

/* One of the Java frames that a compiled frame stands for. */
struct scope {
	const struct java_method *method;
	uint32_t bci; /* or NO_BCI */
};

enum object_place {
	IN_FRAME, /* at that offset from its sp */
	IN_FRAME_POINTER, /* which the callee has saved */
	IN_CODE, /* a constant, at that address */
};

/* A reference that a compiled frame has. */
struct frame_object {
	uint64_t at;
	uint8_t place; /* enum object_place */
	bool is_narrow;
	bool is_locked; /* by that scope. Such an entry is beside the one for its slot. */
	uint16_t scope; /* the outermost that has it */
};

struct scopes {
	VEC(struct scope) all; /* innermost first */
	VEC(struct frame_object) objects;
	bool has_all_objects; /* so the frame's other words are no references */
};

struct scope_layout {
	uint64_t desc_size, desc_pc, desc_scope, oop, narrow_oop, registers;
	uint64_t map_count, map_set_size, map_size, old_maps, old_map_count, old_map_bytes;
	uint64_t type_mask, register_shift, oop_type, narrow_type, saved_type, derived_type;
};

int scope_layout_read(const struct vm *vm, struct scope_layout *at, struct error *err) must_check;

/* For a return address. -EBADMSG unless the compiler recorded exactly that one. The caller frees
 * them. */
int scopes_read(const struct scope_layout *at, struct methods *methods, const struct blob *blob,
		vaddr_t pc, struct scopes *scopes) must_check;

/* For the wrapper of a native method, whose oop map has the arguments that are references. */
int scopes_read_native(const struct scope_layout *at, struct methods *methods,
		       const struct blob *blob, vaddr_t pc, struct scopes *scopes) must_check;

/*
 * For any other address: the frames on which the records before and after it agree, with a bci only
 * where they agree on that too.
 */
int scopes_read_around(const struct scope_layout *at, struct methods *methods,
		       const struct blob *blob, vaddr_t pc, struct scopes *scopes) must_check;

void scopes_free(struct scopes *scopes);
