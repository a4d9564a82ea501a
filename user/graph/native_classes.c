#include "graph/native_classes.h"

#include "base/text.h"

#define NETTY "netty.buffer."
#define FOREIGN "jdk.internal.foreign."

/* A name that ends in "$" stands for the classes nested in it. */
static const struct {
	const char *name;
	enum native_role role;
	struct value_fields values[2];
} classes[] = {
	{ "java.nio.DirectByteBuffer", IS_DIRECT_BUFFER },
	{ "jdk.internal.ref.Cleaner", IS_CLEANER },
	{ "sun.misc.Cleaner", IS_CLEANER },
	{ PHANTOM_CLEANER, IS_CLEANER },
	{ "java.nio.DirectByteBuffer$Deallocator", .values = { { .low = "size" } } },
	{ "sun.nio.ch.FileChannelImpl$Unmapper", .values = { { .low = "size" } } },

	{ "java.util.zip.Deflater", IS_DEFLATER },
	{ "java.util.zip.Inflater", IS_INFLATER, { { .low = "bytesWritten" } } },
	{ "java.util.zip.ZStreamRef", .values = { { .low = "address" } } },
	{ "java.util.zip.Deflater$DeflaterZStreamRef",
	  IS_DEFLATER_STREAM,
	  { { .low = "address" } } },
	{ "java.util.zip.Inflater$InflaterZStreamRef",
	  IS_INFLATER_STREAM,
	  { { .low = "address" } } },

	{ FOREIGN "MemorySessionImpl", IS_SESSION, { { .low = "state" } } },
	{ FOREIGN "MemorySessionImpl$ResourceList", IS_RESOURCE_LIST },
	{ FOREIGN "NativeMemorySegmentImpl$", .values = { { .low = "val$alignedSize" } } },
	{ FOREIGN "SegmentFactories$",
	  .values = { { .low = "val$allocationSize" }, { .low = "val$alignedSize" } } },

	{ NETTY "PoolChunk", IS_POOL_CHUNK, { { "freeBytes", "chunkSize" } } },
	{ NETTY "PoolSubpage", IS_POOL_PAGE, { { "numAvail", "elemSize" } } },
	{ NETTY "PoolThreadCache$MemoryRegionCache$Entry",
	  IS_CACHE_ENTRY,
	  { { .high = "normCapacity" }, { .low = "handle" } } },
	{ NETTY "PooledByteBuf", IS_POOLED_BUF, { { .low = "maxLength" } } },
	{ NETTY "UnpooledUnsafeNoCleanerDirectByteBuf",
	  IS_UNPOOLED_BUF,
	  { { .low = "capacity" } } },
};

/* Netty is often shaded, so its names count from its own package on. */
static size_t row_of(const char *class_name)
{
	const char *name = strstr(class_name, NETTY) ?: class_name;
	bool may_be_listed = name != class_name || *name == 'j' || *name == 's';

	for (size_t i = 0; may_be_listed && i < ARRAY_SIZE(classes); i++) {
		const char *row = classes[i].name;

		if (*row == *name && text_starts_with(name, row) &&
		    (!name[strlen(row)] || row[strlen(row) - 1] == '$'))
			return i;
	}
	return SIZE_MAX;
}

enum native_role native_role_of(const char *class_name)
{
	size_t row = row_of(class_name);

	return row == SIZE_MAX ? NATIVE_NONE : classes[row].role;
}

const struct value_fields *native_value_fields(const char *class_name, size_t choice)
{
	size_t row = row_of(class_name);
	const struct value_fields *fields =
		row != SIZE_MAX && choice < ARRAY_SIZE(classes[row].values) ?
			&classes[row].values[choice] :
			NULL;

	return fields && (fields->high || fields->low) ? fields : NULL;
}
