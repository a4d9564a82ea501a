/* Symbols, and the names that jcmd gives to classes. */
#pragma once

#include "hotspot/mark.h"

struct name_layout {
	uint64_t symbol_length, symbol_body, loader_is_anonymous;
	/* For JDK 8. */
	uint64_t minor_version, mirror;
	struct mark_layout marks;
};

int name_layout_read(const struct vm *vm, struct name_layout *at, struct error *err) must_check;

/* The text of a Symbol, in modified UTF-8, for the caller to free; NULL if it is none. */
char *symbol_read(const struct vm *vm, const struct name_layout *at, vaddr_t symbol);

/* Turns a name as the JVM stores it into the one that jcmd prints, in place. */
void class_name_show(char *name);

/* As symbol_read(), the name of the class at `klass`, given the two pointers that it holds. */
char *class_name_read(const struct vm *vm, const struct name_layout *at, vaddr_t klass,
		      vaddr_t symbol, vaddr_t loader_data);

/*
 * Turns such a name back into the one that the JVM stores, for the caller to free. Before hidden
 * classes, the suffix of an anonymous class is made up only for show.
 */
char *class_name_stored(const struct vm *vm, const char *shown);
