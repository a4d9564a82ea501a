#include "hotspot/vmstructs.h"

#include <stdio.h>

#define MAX_ENTRIES 20000
#define MAX_NAME 160
#define MAX_STRIDE 256

/* Each table is an array that ends in a null name. Exported variables give its layout. */
struct vm_table {
	const char *entry; /* "Struct" for gHotSpotVMStructs */
	const char *columns[5];
	int (*add)(struct mem *mem, const char *name, vaddr_t entry, const uint64_t *columns,
		   struct text_map *names);
};

static int read_name(struct mem *mem, vaddr_t pointer, char name[MAX_NAME])
{
	vaddr_t text;

	TRY(mem_u64(mem, pointer, &text));
	name[0] = 0;
	return text ? mem_string(mem, text, name, MAX_NAME) : 0;
}

static int add_field(struct mem *mem, const char *type, vaddr_t entry, const uint64_t *columns,
		     struct text_map *names)
{
	char field[MAX_NAME], name[2 * MAX_NAME + 2];
	uint32_t is_static;

	TRY(read_name(mem, entry + columns[1], field));
	TRY(mem_u32(mem, entry + columns[2], &is_static));
	snprintf(name, sizeof(name), "%s::%s", type, field);
	return mem_u64(mem, entry + columns[is_static ? 4 : 3], text_map_at(names, name));
}

static int add_type(struct mem *mem, const char *type, vaddr_t entry, const uint64_t *columns,
		    struct text_map *names)
{
	char name[MAX_NAME + 8];

	snprintf(name, sizeof(name), "sizeof %s", type);
	return mem_u64(mem, entry + columns[1], text_map_at(names, name));
}

static int add_int(struct mem *mem, const char *name, vaddr_t entry, const uint64_t *columns,
		   struct text_map *names)
{
	uint32_t value;

	TRY(mem_u32(mem, entry + columns[1], &value));
	*text_map_at(names, name) = value;
	return 0;
}

static int add_long(struct mem *mem, const char *name, vaddr_t entry, const uint64_t *columns,
		    struct text_map *names)
{
	return mem_u64(mem, entry + columns[1], text_map_at(names, name));
}

static const struct vm_table tables[] = {
	{ "Struct", { "TypeName", "FieldName", "IsStatic", "Offset", "Address" }, add_field },
	{ "Type", { "TypeName", "Size" }, add_type },
	{ "IntConstant", { "Name", "Value" }, add_int },
	{ "LongConstant", { "Name", "Value" }, add_long },
};

static int read_exported(struct mem *mem, const struct image *image, const char *entry,
			 const char *what, uint64_t *value)
{
	char name[MAX_NAME];
	vaddr_t address;

	snprintf(name, sizeof(name), "gHotSpotVM%s%s", entry, what);
	address = image_address(image, name);
	return address == UNKNOWN ? -ENOENT : mem_u64(mem, address, value);
}

static int read_table(struct mem *mem, const struct image *image, const struct vm_table *table,
		      struct text_map *names)
{
	uint64_t columns[ARRAY_SIZE(table->columns)] = { 0 }, stride;
	char name[MAX_NAME];
	vaddr_t entry;

	TRY(read_exported(mem, image, table->entry, "s", &entry));
	TRY(read_exported(mem, image, table->entry, "EntryArrayStride", &stride));
	for (size_t i = 0; i < ARRAY_SIZE(columns) && table->columns[i]; i++) {
		snprintf(name, sizeof(name), "Entry%sOffset", table->columns[i]);
		TRY(read_exported(mem, image, table->entry, name, &columns[i]));
	}
	/* Until the library's constructors have run, the variables are zero. */
	if (!entry || !stride)
		return -E_STARTING;
	for (int i = 0; i < MAX_ENTRIES && stride <= MAX_STRIDE; i++, entry += stride) {
		TRY(read_name(mem, entry + columns[0], name));
		if (!name[0])
			return 0;
		TRY(table->add(mem, name, entry, columns, names));
	}
	return -E2BIG;
}

int vmstructs_read(struct mem *mem, const struct image *image, struct text_map *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		TRY(read_table(mem, image, &tables[i], names));
	return 0;
}
