#include "hotspot/class_name.h"

#include "base/alloc.h"

static const struct vm_need name_needs[] = {
	VM_NEED(struct name_layout, symbol_length, "Symbol::_length"),
	VM_NEED(struct name_layout, symbol_body, "Symbol::_body"),
	VM_WANT(struct name_layout, loader_is_anonymous, "ClassLoaderData::_is_anonymous"),
};

int name_layout_read(const struct vm *vm, struct name_layout *at, struct error *err)
{
	return vm_resolve(vm, name_needs, at, err);
}

char *symbol_read(const struct vm *vm, const struct name_layout *at, vaddr_t symbol)
{
	uint16_t length;
	char *text;

	if (mem_read(vm->mem, symbol + at->symbol_length, &length, sizeof(length)) < 0 || !length)
		return NULL;
	text = xcalloc(length + 1, 1);
	/* Modified UTF-8 has no zero bytes: with one, this is freed or foreign memory. */
	if (mem_read(vm->mem, symbol + at->symbol_body, text, length) == 0 &&
	    strlen(text) == length)
		return text;
	free(text);
	return NULL;
}

/* From 15 on a hidden class's stored name ends in "+0x" and 16 digits, shown as "/0x...". */
static void mark_hidden(char *name)
{
	char *plus = strrchr(name, '+');

	if (plus && !strncmp(plus, "+0x", 3) && strspn(plus + 3, "0123456789abcdef") == 16)
		*plus = '/';
}

char *class_name_read(const struct vm *vm, const struct name_layout *at, vaddr_t klass,
		      vaddr_t symbol, vaddr_t loader_data)
{
	autofree char *name = symbol_read(vm, at, symbol);
	uint8_t anonymous = 0;

	if (!name)
		return NULL;
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	mark_hidden(name);
	if (at->loader_is_anonymous != UNKNOWN && name[0] != '[' && loader_data &&
	    mem_u8(vm->mem, loader_data + at->loader_is_anonymous, &anonymous) < 0)
		return NULL;
	return anonymous ? xasprintf("%s/0x%016" PRIx64, name, klass) : xstrdup(name);
}
