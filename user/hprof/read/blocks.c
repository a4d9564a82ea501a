#include "hprof/read/blocks.h"

#include "base/threads.h"
#include "hprof/read/sizes.h"
#include "live/classes.h"
#include "live/kept_values.h"

#define READ_BYTES (256 * KIB)

struct shared {
	const struct dump *dump;
	const struct digest_key *key;
	struct graph *graph;
	struct value_place *places; /* by the index of a class */
	uint64_t *is_held; /* a bit for each number; NULL if the dump is whole */
	struct meter meter;
	atomic_size_t pieces;
	pthread_mutex_t lock; /* of the graph and the totals */
	struct block_totals totals;
};

/* One thread's. */
struct packer {
	struct shared *shared;
	const struct dump *dump;
	struct cursor cursor;
	struct id_memo memo;
	uint32_t first; /* the number of the first object in the builder */
	uint32_t slots;
	extra_edges extras;
	struct block_totals totals;
	struct block_builder builder;
	uint32_t targets[NULL_SLOT];
	uint64_t starts[MAX_BLOCK_OBJECTS / 64 + 2];
};

static void mark_held(uint64_t *is_held, uint32_t number)
{
	if (is_held && number != NO_NUMBER)
		__atomic_fetch_or(&is_held[number / 64], 1ULL << number % 64, __ATOMIC_RELAXED);
}

static void fill_slots(struct packer *p)
{
	struct block_builder *b = &p->builder;

	for (uint32_t i = 0; i < p->slots; i++) {
		uint32_t target = p->targets[i];

		if (target - p->first < b->count)
			b->slots[i] = target - p->first;
		else
			b->slots[i] = target == NO_NUMBER ?
					      NULL_SLOT :
					      block_far_slot(b, number_address(target), 0);
	}
	for (uint32_t i = 0; p->shared->is_held && i < p->slots; i++)
		mark_held(p->shared->is_held, p->targets[i]);
}

static int flush(struct packer *p)
{
	struct block_builder *b = &p->builder;
	struct shared *shared = p->shared;
	struct block block;

	if (!b->count)
		return 0;
	b->first_slot[b->count] = p->slots;
	b->start = number_address(p->first);
	b->end = b->start + 8ULL * b->count;
	b->starts = memset(p->starts, 0xff, sizeof(p->starts));
	p->starts[0] <<= b->start % 512 / 8;
	fill_slots(p);
	TRY(block_build(&shared->graph->arena, b, &block));
	pthread_mutex_lock(&shared->lock);
	vec_push(&shared->graph->blocks, block);
	vec_for_each(edge, &p->extras)
		vec_push(&shared->graph->extras, *edge);
	shared->totals.bytes += p->totals.bytes;
	shared->totals.unknown_objects += p->totals.unknown_objects;
	pthread_mutex_unlock(&shared->lock);
	p->first += b->count;
	p->totals = (struct block_totals){ 0 };
	p->extras.len = p->slots = b->count = b->far_count = b->shape_count = b->value_count = 0;
	return 0;
}

/* It gets the next number. Its targets must follow. */
hot int begin_object(struct packer *p, uint32_t class, uint64_t bytes, uint32_t slots)
{
	struct block_builder *b = &p->builder;

	if (unlikely(b->count == MAX_BLOCK_OBJECTS || b->count + p->slots + slots + 1 >= NULL_SLOT))
		TRY(flush(p));
	b->first_slot[b->count] = p->slots;
	b->shape_of[b->count++] =
		block_shape_index(b, (struct shape){ class, MIN(bytes / 8, UINT32_MAX), slots });
	p->totals.bytes += bytes;
	return 0;
}

hot void add_target(struct packer *p, uint64_t id)
{
	p->targets[p->slots++] = dump_number_of(&p->dump->survey, &p->dump->classes, &p->memo, id);
}

static vaddr_t last_address(const struct packer *p)
{
	return number_address(p->first + p->builder.count - 1);
}

static void add_value(struct packer *p, uint64_t value)
{
	struct block_builder *b = &p->builder;

	b->values[b->value_count++] = (struct object_value){ b->count - 1, value };
}

static void add_extra(struct packer *p, vaddr_t from, vaddr_t to, uint32_t field)
{
	vec_push(&p->extras, (struct extra_edge){ from, to, field });
	mark_held(p->shared->is_held, to ? to / 8 - 1 : NO_NUMBER);
}

cold uint64_t frames_bytes(const struct packer *p, const struct class_layout *class,
			   const uint8_t *end)
{
	const struct class_field *size = fields_find(&class->fields, "size");

	return size && size->type == T_INT ?
		       object_frames_bytes(&p->dump->classes.layouts.objects,
					   dumped_field(end, size->offset, 4)) :
		       0;
}

hot int add_instance(struct packer *p, const struct dump_record *record,
		     const struct dumped_class *class)
{
	const struct class_layout *layout = class->layout;
	const struct value_place *place = &p->shared->places[layout->index];
	const uint8_t *end = cursor_view(&p->cursor, record->body, class->record_bytes);
	uint64_t bytes = layout->klass.base_bytes;

	if (unlikely(!end))
		return p->cursor.error;
	end += class->record_bytes;
	if (unlikely(layout->klass.shape == KLASS_STACK_CHUNK))
		bytes += frames_bytes(p, layout, end);
	TRY(begin_object(p, instance_class_of(layout),
			 align_up(bytes, p->dump->classes.layouts.objects.alignment),
			 layout->references.len));
	p->totals.unknown_objects += layout->index == p->dump->classes.unknown;
	vec_for_each(field, &layout->references)
		add_target(p, dumped_field(end, field->offset, p->cursor.id_bytes));
	if (unlikely(value_place_is_used(place)))
		add_value(p, dumped_field(end, place->high, 4) << 32 |
				     dumped_field(end, place->low, place->is_long ? 8 : 4));
	return 0;
}

static int add_object_array(struct packer *p, const struct dump_record *record,
			    const struct class_layout *layout)
{
	uint64_t bytes = dumped_object_bytes(&p->dump->classes, &layout->klass, record->length);
	const size_t width = p->cursor.id_bytes;
	vaddr_t array = 0;

	for (uint64_t done = 0; !array || done < record->length; done += SLICE_SLOTS) {
		uint32_t count = MIN(record->length - done, SLICE_SLOTS);
		const uint8_t *ids =
			cursor_view(&p->cursor, record->body + done * width, count * width);

		if (!ids)
			return p->cursor.error;
		TRY(begin_object(p, instance_class_of(layout), array ? 0 : bytes, count));
		for (size_t i = 0; i < count; i++)
			add_target(p, load_big(ids + i * width, width));
		if (array)
			add_extra(p, array, last_address(p), UNNAMED_FIELD);
		array = array ?: last_address(p);
	}
	return 0;
}

static int add_primitive_array(struct packer *p, const struct dump_record *record,
			       const struct class_layout *layout)
{
	uint64_t bytes = dumped_object_bytes(&p->dump->classes, &layout->klass, record->length);
	struct digester digester = { 0 };

	TRY(begin_object(p, instance_class_of(layout), bytes, 0));
	if (!p->shared->key)
		return 0;
	do {
		size_t len = MIN(record->end - record->body - digester.bytes, READ_BYTES);
		const uint8_t *piece = cursor_view(&p->cursor, record->body + digester.bytes, len);

		if (!piece)
			return p->cursor.error;
		digest_add(&digester, p->shared->key, piece, len);
	} while (digester.bytes < record->end - record->body);
	add_value(p, digest_finish(&digester, layout->klass.base_bytes, bytes));
	return 0;
}

static int add_piece(struct packer *p, struct piece piece)
{
	p->first = piece.from.number;
	while (p->first + p->builder.count < piece.end_number) {
		const struct dumped_class *class;
		struct dump_record record;

		TRY(survey_next_object(&p->cursor, &piece.from.position, &record));
		class = dump_class_of(&p->dump->classes, &record);
		if (record.tag == INSTANCE_DUMP)
			TRY(add_instance(p, &record, class));
		else if (record.tag == OBJECT_ARRAY_DUMP)
			TRY(add_object_array(p, &record, class->layout));
		else
			TRY(add_primitive_array(p, &record, class->layout));
	}
	meter_report(&p->shared->meter, piece.from.position.at, p->cursor.file_bytes);
	return flush(p) ?: graph_should_stop(p->shared->graph);
}

static int with_packer(struct shared *shared, int (*work)(struct packer *p))
{
	autofree struct packer *p = xcalloc(1, sizeof(*p));
	int ret;

	p->shared = shared;
	p->dump = shared->dump;
	p->cursor = cursor_like(&shared->dump->survey.cursor, READ_BYTES);
	ret = work(p);
	cursor_free(&p->cursor);
	vec_free(&p->extras);
	return ret;
}

static int add_pieces(struct packer *p)
{
	for (struct piece piece; survey_next_piece(&p->dump->survey, &p->shared->pieces, &piece);)
		TRY(add_piece(p, piece));
	return 0;
}

static int run_thread(void *shared, unsigned thread)
{
	(void)thread;
	return with_packer(shared, add_pieces);
}

static uint64_t mirror_field(const struct dumped_class *class, const char *name)
{
	vec_for_each(reference, &class->references)
		if (!strcmp(reference->name, name))
			return reference->target;
	return 0;
}

/* Its slots are those that live/classes.h describes. */
static int add_mirror(struct packer *p, const struct dumped_class *class, const class_fields *own)
{
	const struct graph *graph = p->shared->graph;
	uint32_t index = mirror_class_of(class->layout);

	TRY(begin_object(p, index, class->mirror_bytes, graph->classes.items[index].field_count));
	vec_for_each(field, &class->layout->statics)
		if (field->type == T_OBJECT)
			add_target(p, class->static_values.items[field->offset]);
	vec_for_each(field, own)
		if (field->type == T_OBJECT)
			add_target(p, mirror_field(class, field->name));
	vec_for_each(reference, &class->references)
		if (!fields_find(own, reference->name))
			add_extra(p, last_address(p), dump_address_of(p->dump, reference->target),
				  CONSTANTS_FIELD);
	return 0;
}

/* They hang on slices of no array, since an extra edge for each would take too much memory. */
static int hold_the_unheld(struct packer *p)
{
	const struct dump_classes *classes = &p->dump->classes;
	const uint64_t *is_held = p->shared->is_held;
	autovec VEC(uint32_t) unheld = { 0 };

	vec_for_each(root, &p->dump->survey.roots)
		mark_held(p->shared->is_held,
			  dump_number_of(&p->dump->survey, classes, &p->memo, root->id));
	for (uint32_t number = 0; number < p->dump->survey.numbers; number++) {
		if (!(is_held[number / 64] >> number % 64 & 1))
			vec_push(&unheld, number);
		if (unheld.len < SLICE_SLOTS && number + 1 < p->dump->survey.numbers)
			continue;
		TRY(begin_object(p, graph_class_at(classes->object_array, false), 0, unheld.len));
		vec_for_each(target, &unheld)
			p->targets[p->slots++] = *target;
		vec_push(&p->extras, (struct extra_edge){ number_address(p->dump->survey.numbers),
							  last_address(p), MISSING_HOLDER_FIELD });
		unheld.len = 0;
	}
	p->shared->is_held = NULL;
	return flush(p);
}

static int add_mirrors(struct packer *p)
{
	const struct dump_classes *classes = &p->dump->classes;

	p->first = p->dump->survey.numbers;
	vec_for_each(class, &classes->all)
		TRY(add_mirror(p, class, &classes->all.items[classes->mirror].layout->fields));
	TRY(flush(p));
	return p->shared->is_held ? hold_the_unheld(p) : 0;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct block *)left)->start, ((const struct block *)right)->start);
}

int dump_blocks_add(const struct dump *dump, const struct digest_key *key,
		    progress_handler *progress, struct graph *graph, struct block_totals *totals)
{
	size_t classes = dump->classes.all.len;
	autofree struct value_place *places = xcalloc(classes, sizeof(*places));
	autofree uint64_t *is_held = dump->survey.ending || dump->lacks_virtual_frames ?
					     xcalloc((dump->survey.numbers + classes) / 64 + 1, 8) :
					     NULL;
	struct shared shared = { dump,
				 key,
				 graph,
				 places,
				 is_held,
				 { progress, "reading" },
				 .lock = PTHREAD_MUTEX_INITIALIZER };

	for (size_t i = 0; i < classes; i++)
		places[i] = value_place_of(dump->classes.all.items[i].layout, key);
	TRY(threads_run(graph->threads, run_thread, &shared));
	TRY(with_packer(&shared, add_mirrors));
	vec_sort(&graph->blocks, by_start);
	*totals = shared.totals;
	return 0;
}
