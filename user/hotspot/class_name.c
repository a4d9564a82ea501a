#include "hotspot/class_name.h"

#include "base/alloc.h"

#define FIRST_JDK_WITH_HIDDEN_CLASSES 15
#define JDK8_ANONYMOUS (1 << 3)
#define USUAL_SYMBOL_BYTES 192

static const struct vm_need name_needs[] = {
	VM_NEED(struct name_layout, symbol_length, "Symbol::_length"),
	VM_NEED(struct name_layout, symbol_body, "Symbol::_body"),
	VM_WANT(struct name_layout, loader_is_anonymous, "ClassLoaderData::_is_anonymous"),
	VM_WANT(struct name_layout, minor_version, "InstanceKlass::_minor_version"),
	VM_NEED(struct name_layout, mirror, "Klass::_java_mirror"),
};

int name_layout_read(const struct vm *vm, struct name_layout *at, struct error *err)
{
	TRY(vm_resolve(vm, name_needs, at, err));
	if (at->symbol_body > USUAL_SYMBOL_BYTES || at->symbol_length >= at->symbol_body ||
	    at->symbol_body - at->symbol_length < 2)
		return vm_unknown_layout(vm, "Symbol", err);
	return vm->jdk == 8 ? mark_layout_read(vm, &at->marks, err) : 0;
}

/* One read mostly gets the length and the text. It stays on its page: the next may not be there. */
char *symbol_read(const struct vm *vm, const struct name_layout *at, vaddr_t symbol)
{
	uint8_t head[USUAL_SYMBOL_BYTES];
	size_t head_bytes = MAX(MIN(sizeof(head), MEM_PAGE - symbol % MEM_PAGE), at->symbol_body),
	       length, known;
	char *text;

	if (mem_read(vm->mem, symbol, head, head_bytes) < 0)
		return NULL;
	length = head[at->symbol_length] | head[at->symbol_length + 1] << 8;
	known = MIN(length, head_bytes - at->symbol_body);
	text = memcpy(xrealloc(NULL, length + 1, 1), head + at->symbol_body, known);
	text[length] = 0;
	/* Modified UTF-8 has no zero bytes: with one, this is freed or foreign memory. */
	if (length &&
	    (known == length ||
	     mem_read(vm->mem, symbol + head_bytes, text + known, length - known) == 0) &&
	    strlen(text) == length)
		return text;
	free(text);
	return NULL;
}

/*
 * From 15 on a hidden class's stored name ends in "+0x" and 16 digits, shown as "/0x...". One from
 * a class data archive has 9.
 */
void class_name_show(char *name)
{
	char *plus = strrchr(name, '+');

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	if (plus && !strncmp(plus, "+0x", 3) && strspn(plus + 3, "0123456789abcdef") >= 9)
		*plus = '/';
}

/*
 * JDK 8 names an anonymous class after its mirror's identity hash, and makes one up when first
 * asked for the name. Until then this is 0. The flags are not exported, but lie just before the
 * version.
 */
static uint32_t anonymous_hash(const struct vm *vm, const struct name_layout *at, vaddr_t klass)
{
	vaddr_t mirror, mirror_after;
	uint64_t word;
	uint16_t flags;

	if (mem_read(vm->mem, klass + at->minor_version - 2, &flags, sizeof(flags)) < 0 ||
	    !(flags & JDK8_ANONYMOUS) || mem_u64(vm->mem, klass + at->mirror, &mirror) < 0 ||
	    mem_u64(vm->mem, mirror, &word) < 0 ||
	    mem_u64(vm->mem, klass + at->mirror, &mirror_after) < 0 || mirror != mirror_after)
		return 0;
	return mark_decode(&at->marks, mirror, word).hash;
}

char *class_name_read(const struct vm *vm, const struct name_layout *at, vaddr_t klass,
		      vaddr_t symbol, vaddr_t loader_data)
{
	autofree char *name = symbol_read(vm, at, symbol);
	uint8_t anonymous = 0;
	uint32_t hash;

	if (!name)
		return NULL;
	class_name_show(name);
	hash = vm->jdk == 8 && name[0] != '[' ? anonymous_hash(vm, at, klass) : 0;
	if (hash)
		return xasprintf("%s/%" PRIu32, name, hash);
	if (at->loader_is_anonymous != UNKNOWN && name[0] != '[' && loader_data &&
	    mem_u8(vm->mem, loader_data + at->loader_is_anonymous, &anonymous) < 0)
		return NULL;
	return anonymous ? xasprintf("%s/0x%016" PRIx64, name, klass) : xstrdup(name);
}

char *class_name_stored(const struct vm *vm, const char *shown)
{
	char *name = xstrdup(shown);

	for (char *at = name; *at; at++)
		if (*at == '.')
			*at = '/';
		else if (*at == '/')
			*at = vm->jdk < FIRST_JDK_WITH_HIDDEN_CLASSES ? '\0' : '+';
	return name;
}
