#include "heap/thread_names.h"

#include "heap/objects.h"
#include "heap/scan_listing.h"

#define MAX_NAME_CHARS 120

/* Leaves *name NULL if the thread has none yet, or has ended. */
static int read_name(struct heap *heap, vaddr_t slot, char **name)
{
	struct heap_object thread, string = { 0 };
	int ret = heap_follow_handle(heap, slot, &thread);

	if (ret > 0)
		ret = heap_cast(&thread, "java.lang.Thread") ?:
			      heap_follow_field(heap, thread, "name", &string);
	if (ret > 0)
		ret = heap_read_string(heap, string, MAX_NAME_CHARS, name);
	return ret == -EFAULT || ret == -EBADMSG || ret == -ENOENT ? 0 : ret;
}

static int list_again(struct heap *heap, struct scan_ctx *scan, struct error *err)
{
	struct heap_listing listing = { 0 };
	uint64_t move_seq;
	int ret = scan_list_heap_with_seq(scan, &listing, &move_seq, err);

	if (!ret)
		heap_set_listing(heap, &listing, move_seq);
	vec_free(&listing.regions);
	return ret;
}

int thread_names_read(struct heap *heap, struct scan_ctx *scan, const struct root_list *roots,
		      text_list *names, struct error *err)
{
	vec_for_each(slot, &roots->thread_slots) {
		autofree char *name = NULL;
		int ret;

		while ((ret = read_name(heap, *slot, &name)) == -EBUSY)
			TRY(list_again(heap, scan, err));
		TRY(ret);
		vec_push(names, xstrdup(name && *name ? name : "(unnamed)"));
	}
	return 0;
}
