#include "hotspot/fields.h"

#include "base/alloc.h"
#include "hotspot/numbers.h"

#define ACC_STATIC 0x8
#define MAX_FIELD_BYTES (2 * MIB)
#define MAX_TEXT_BYTES (16 * MIB) /* of the names and signatures of one class */
#define MAX_VM_SYMBOLS 4096

static const struct vm_need field_needs[] = {
	VM_NEED(struct field_layout, constants, "InstanceKlass::_constants"),
	VM_NEED(struct field_layout, pool_size, "sizeof ConstantPool"),
	VM_NEED(struct field_layout, pool_length, "ConstantPool::_length"),
	VM_NEED(struct field_layout, vm_symbols, "Symbol::_vm_symbols[0]",
		"vmSymbols::_symbols[0]"),
	VM_WANT(struct field_layout, stream, "InstanceKlass::_fieldinfo_stream"),
	VM_WANT(struct field_layout, table, "InstanceKlass::_fields"),
};

int field_layout_read(const struct vm *vm, struct field_layout *at, struct error *err)
{
	TRY(name_layout_read(vm, &at->names, err));
	TRY(vm_resolve(vm, field_needs, at, err));
	if (at->stream == UNKNOWN && at->table == UNKNOWN)
		return vm_unknown_layout(vm, "no table of fields", err);
	return 0;
}

struct field_reader {
	const struct vm *vm;
	const struct field_layout *at;
	vaddr_t pool;
	uint32_t pool_length;
	const uint8_t *next, *end;
	uint64_t text_bytes;
	field_visitor *visit;
	void *context;
};

static char *read_text(const struct field_reader *reader, uint32_t index, bool injected)
{
	vaddr_t table = injected ? reader->at->vm_symbols : reader->pool + reader->at->pool_size;
	vaddr_t symbol;

	if (index >= (injected ? MAX_VM_SYMBOLS : reader->pool_length) ||
	    mem_u64(reader->vm->mem, table + 8ULL * index, &symbol) < 0)
		return NULL;
	/* Up to 8 a slot's low bit is a tag. */
	return symbol_read(reader->vm, &reader->at->names, symbol & ~1ULL);
}

static int emit(struct field_reader *reader, uint32_t name_index, uint32_t signature_index,
		struct field field)
{
	autofree char *name = read_text(reader, name_index, field.is_injected);
	autofree char *signature = read_text(reader, signature_index, field.is_injected);

	if (!name || !signature)
		return -EBADMSG;
	reader->text_bytes += strlen(name) + strlen(signature);
	if (reader->text_bytes > MAX_TEXT_BYTES)
		return -E2BIG;
	field.name = name;
	field.signature = signature;
	return reader->visit(&field, reader->context);
}

static int each_in_stream(struct field_reader *reader)
{
	enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, COLUMNS };
	enum { INJECTED = 1 << 1, WITH_ONE_MORE_VALUE = 1 << 0 | 1 << 2 | 1 << 4 };
	struct numbers numbers = { reader->next, reader->end, .has_no_zeroes = true };
	uint64_t left = numbers_next(&numbers);
	uint32_t row[COLUMNS];

	/* Those of Java, and then the injected ones. */
	for (left += numbers_next(&numbers); left; left--) {
		for (int i = 0; i < COLUMNS; i++)
			row[i] = numbers_next(&numbers);
		for (int more = __builtin_popcount(row[FLAGS] & WITH_ONE_MORE_VALUE); more; more--)
			numbers_next(&numbers);
		if (numbers.is_broken)
			break;
		TRY(emit(reader, row[NAME], row[SIGNATURE],
			 (struct field){ .offset = row[OFFSET],
					 .is_static = row[ACCESS] & ACC_STATIC,
					 .is_injected = row[FLAGS] & INJECTED }));
	}
	return numbers.is_broken ? -EBADMSG : 0;
}

static int each_in_table(struct field_reader *reader)
{
	enum { ACCESS, NAME, SIGNATURE, INITIAL_VALUE, OFFSET_LOW, OFFSET_HIGH, COLUMNS };
	enum { INJECTED = 0x400, HAS_GENERIC_SIGNATURE = 0x800 };
	uint16_t row[COLUMNS];

	while (reader->end - reader->next >= (ptrdiff_t)sizeof(row)) {
		memcpy(row, reader->next, sizeof(row));
		reader->next += sizeof(row);
		/* Generic signatures are listed after the last row. */
		if (row[ACCESS] & HAS_GENERIC_SIGNATURE)
			reader->end -= sizeof(uint16_t);
		TRY(emit(
			reader, row[NAME], row[SIGNATURE],
			(struct field){
				.offset = ((uint32_t)row[OFFSET_HIGH] << 16 | row[OFFSET_LOW]) >> 2,
				.is_static = row[ACCESS] & ACC_STATIC,
				.is_injected = row[ACCESS] & INJECTED }));
	}
	return 0;
}

int fields_each(const struct vm *vm, const struct field_layout *at, vaddr_t klass,
		field_visitor *visit, void *context)
{
	struct field_reader reader = { vm, at, .visit = visit, .context = context };
	bool is_stream = at->stream != UNKNOWN;
	autofree uint8_t *bytes = NULL;
	uint32_t length;
	vaddr_t array;
	uint64_t size;

	TRY(mem_u64(vm->mem, klass + at->constants, &reader.pool));
	TRY(mem_u32(vm->mem, reader.pool + at->pool_length, &reader.pool_length));
	TRY(mem_u64(vm->mem, klass + (is_stream ? at->stream : at->table), &array));
	/* An Array<u1> or Array<u2>: its length, then its elements. */
	TRY(mem_u32(vm->mem, array, &length));
	size = is_stream ? length : 2ULL * length;
	if (size > MAX_FIELD_BYTES)
		return -E2BIG;
	bytes = xcalloc(size, 1);
	TRY(mem_read(vm->mem, array + sizeof(length), bytes, size));
	reader.next = bytes;
	reader.end = bytes + size;
	return is_stream ? each_in_stream(&reader) : each_in_table(&reader);
}
