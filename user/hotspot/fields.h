/* The fields that a class declares. */
#pragma once

#include "hotspot/class_name.h"

struct field_layout {
	struct name_layout names;
	uint64_t constants, pool_size, pool_length, vm_symbols;
	uint64_t stream; /* from 21 on */
	uint64_t table; /* before */
};

int field_layout_read(const struct vm *vm, struct field_layout *at, struct error *err) must_check;

/* Strings last for the visit. */
struct field {
	const char *name;
	const char *signature; /* "I", "Ljava/lang/String;" */
	uint32_t offset; /* in an instance; if static, in the class's mirror */
	bool is_static;
	bool is_injected; /* added by the JVM, unseen by Java */
};

typedef int field_visitor(const struct field *field, void *context);

/* Visits the InstanceKlass's own fields, not inherited ones, until a visit returns an error. */
int fields_each(const struct vm *vm, const struct field_layout *at, vaddr_t klass,
		field_visitor *visit, void *context) must_check;
