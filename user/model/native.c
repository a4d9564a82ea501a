#include "model/native.h"

const char *const native_kind_names[NR_NATIVE_KINDS] = {
	[NATIVE_DIRECT] = "direct_buffers", [NATIVE_BYTE_BUFS] = "netty_buffers",
	[NATIVE_POOL] = "netty_pool",	    [NATIVE_ZLIB] = "zlib",
	[NATIVE_SEGMENTS] = "segments",	    [NATIVE_STACKS] = "stacks",
};

void unowned_list_free(unowned_list *list)
{
	vec_for_each(each, list)
		free(each->threads);
	vec_free(list);
}
