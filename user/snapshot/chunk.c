#include "snapshot/chunk.h"

void chunk_clear(struct chunk *chunk)
{
	if (chunk->kept)
		chunk->kept->free(chunk->kept);
	free(chunk->starts);
	vec_free(&chunk->fixups);
	vec_free(&chunk->targets);
	vec_free(&chunk->mirrors);
	vec_free(&chunk->left_out);
	*chunk = (struct chunk){ chunk->from,	chunk->end,	   chunk->array,
				 chunk->extent, chunk->newer_than, .due = true };
}
