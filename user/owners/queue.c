#include "owners/queue.h"

/* Fewer are not worth waking a thread for. */
#define LEAST_TO_SHARE 32

static int move_to_shared(struct node_queue *queue, const uint32_t *nodes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		arena_push(queue->arena, &queue->shared, nodes[i]);
	return 0;
}

static int share(struct node_queue *queue, const uint32_t *nodes, size_t count)
{
	int ret;

	pthread_mutex_lock(&queue->lock);
	ret = move_to_shared(queue, nodes, count);
	queue->has_shared = true;
	/* Along a list, this thread takes the one node itself. */
	if (queue->shared.len > 1)
		pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	return ret;
}

int node_queue_add(struct node_queue *queue, struct node_queue_end *end, uint32_t node,
		   bool is_urgent)
{
	if (is_urgent)
		return share(queue, &node, 1);
	arena_push(queue->arena, &end->own, node);
	return 0;
}

static int take_shared(struct node_queue *queue, struct node_queue_end *end, uint32_t *node)
{
	queue->busy -= end->is_busy;
	while (!queue->shared.len && !end->own.len && queue->busy && !queue->failure) {
		queue->idle++;
		pthread_cond_wait(&queue->changed, &queue->lock);
		queue->idle--;
	}
	end->is_busy = queue->shared.len || end->own.len;
	queue->busy += end->is_busy;
	if (queue->shared.len)
		*node = queue->shared.items[--queue->shared.len];
	else if (end->own.len)
		*node = end->own.items[--end->own.len];
	else
		pthread_cond_broadcast(&queue->changed);
	queue->has_shared = queue->shared.len;
	return queue->failure ?: end->is_busy;
}

int node_queue_take(struct node_queue *queue, struct node_queue_end *end, uint32_t *node)
{
	int ret;

	TRY(queue->failure);
	if (!queue->has_shared && queue->idle && end->own.len >= 2 * LEAST_TO_SHARE) {
		size_t half = end->own.len / 2;

		TRY(share(queue, end->own.items, half));
		end->own.len -= half;
		memmove(end->own.items, end->own.items + half, end->own.len * sizeof(*node));
	}
	if (!queue->has_shared && end->own.len) {
		*node = end->own.items[--end->own.len];
		return 1;
	}
	pthread_mutex_lock(&queue->lock);
	ret = take_shared(queue, end, node);
	pthread_mutex_unlock(&queue->lock);
	return ret;
}

void node_queue_fail(struct node_queue *queue, int code)
{
	pthread_mutex_lock(&queue->lock);
	queue->failure = queue->failure ?: code;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}
