/* The nodes that wait to be walked, shared out among threads. */
#pragma once

#include "graph/arena.h"

/* Its items are in the queue's arena. */
typedef VEC(uint32_t) node_list;

/* All zeroes, but for the arena, is an empty one. */
struct node_queue {
	struct arena *arena;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	node_list shared; /* taken before any thread's own */
	atomic_bool has_shared;
	atomic_uint idle;
	unsigned busy;
	atomic_int failure;
};

/* A thread's end of the queue. It begins as all zeroes. */
struct node_queue_end {
	node_list own;
	bool is_busy;
};

/* An urgent node is taken next, by any thread. */
int node_queue_add(struct node_queue *queue, struct node_queue_end *end, uint32_t node,
		   bool is_urgent) must_check;

/* Waits for a node. Returns 1; or 0 when all threads are done; or the queue's failure. */
int node_queue_take(struct node_queue *queue, struct node_queue_end *end,
		    uint32_t *node) must_check;

/* Makes every thread's next take fail with that code. */
void node_queue_fail(struct node_queue *queue, int code);
