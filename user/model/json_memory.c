#include "model/json_memory.h"

#include "model/json_value.h"
#include "model/load.h"

/* One walk over the keys serves both ways. */
struct transfer {
	struct json_reader *reader; /* NULL to write */
	json_t *top, *committed, *resident, *unexplained, *malloc;
};

static void transfer_figure(const struct transfer *transfer, json_t *object, const char *key,
			    uint64_t *figure)
{
	if (!transfer->reader)
		return json_set_figure(object, key, *figure);
	*figure = read_figure(transfer->reader, object, key);
	if (*figure != UNKNOWN && *figure > LOAD_MAX_TOTAL)
		read_fault(transfer->reader, key, "is more than a process can have");
}

static void transfer_all(const struct transfer *transfer, struct capture_memory *memory)
{
	transfer_figure(transfer, transfer->top, "rss", &memory->rss);
	transfer_figure(transfer, transfer->top, "rss_repeated", &memory->rss_repeated);
	transfer_figure(transfer, transfer->top, "swap", &memory->swap);
	transfer_figure(transfer, transfer->top, "cgroup_usage", &memory->cgroup_usage);
	transfer_figure(transfer, transfer->top, "cgroup_limit", &memory->cgroup_limit);
	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++) {
		const char *key = memory_part_names[i].key;

		if (i < MEMORY_MAPPED_FILES) {
			transfer_figure(transfer, transfer->top, key, &memory->parts[i].used);
			transfer_figure(transfer, transfer->committed, key,
					&memory->parts[i].committed);
		}
		transfer_figure(transfer, transfer->resident, key, &memory->parts[i].resident);
	}
	transfer_figure(transfer, transfer->top, "direct_unreached",
			&memory->unreached_buffers[BUFFER_DIRECT]);
	transfer_figure(transfer, transfer->top, "mapped_unreached",
			&memory->unreached_buffers[BUFFER_MAPPED]);
	transfer_figure(transfer, transfer->top, "class_space", &memory->class_space.used);
	transfer_figure(transfer, transfer->committed, "class_space",
			&memory->class_space.committed);
	transfer_figure(transfer, transfer->top, "threads", &memory->threads);
	for (enum unexplained_part i = 0; i < NR_UNEXPLAINED_PARTS; i++)
		transfer_figure(transfer, transfer->unexplained, unexplained_part_names[i].key,
				&memory->unexplained[i]);
	transfer_figure(transfer, transfer->malloc, "arenas", &memory->malloc.arenas);
	transfer_figure(transfer, transfer->malloc, "in_use", &memory->malloc.in_use);
	transfer_figure(transfer, transfer->malloc, "free", &memory->malloc.free);
	transfer_figure(transfer, transfer->malloc, "mapped", &memory->malloc.mapped);
}

json_t *json_of_memory(const struct capture_memory *memory)
{
	struct capture_memory copy = *memory;
	struct transfer transfer;

	if (!memory->present)
		return json_null();
	transfer = (struct transfer){ NULL,	     json_object(), json_object(),
				      json_object(), json_object(), json_object() };
	transfer_all(&transfer, &copy);
	json_object_set_new(transfer.top, "committed", transfer.committed);
	json_object_set_new(transfer.top, "resident", transfer.resident);
	json_object_set_new(transfer.top, "unexplained", transfer.unexplained);
	json_object_set_new(transfer.top, "malloc", transfer.malloc);
	return transfer.top;
}

void read_memory(struct json_reader *reader, const json_t *document, struct capture_memory *memory)
{
	json_t *top = read_member(reader, document, "memory", JSON_OBJECT);

	if (!top)
		return;
	*memory = memory_unknown();
	transfer_all(&(struct transfer){ reader, top,
					 read_member(reader, top, "committed", JSON_OBJECT),
					 read_member(reader, top, "resident", JSON_OBJECT),
					 read_member(reader, top, "unexplained", JSON_OBJECT),
					 read_member(reader, top, "malloc", JSON_OBJECT) },
		     memory);
}
