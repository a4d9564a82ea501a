/* What a java.lang.Thread says of itself. */
#pragma once

#include "heap/objects.h"
#include "heap/roots.h"
#include "heap/scan.h"
#include "model/threads.h"

/* Fills in the name, the status, the id, the priority and is_daemon. `object` is cast to Thread. */
int thread_facts_of_object(struct object_reader *reader, struct heap_object object,
			   struct java_thread *thread) must_check;

/*
 * The same, given the slot of a thread's object. Returns 1 and sets *object, or 0 if the thread has
 * none yet or has ended. -EBUSY as heap.h says.
 */
int thread_facts_read(struct heap *heap, vaddr_t slot, struct java_thread *thread,
		      struct heap_object *object) must_check;

/* Adds each thread of the roots, with its frames. It moves the heap on to later listings whenever
 * objects have moved. */
int thread_facts_of_roots(struct heap *heap, struct scan_ctx *scan, const struct root_list *roots,
			  thread_list *threads, struct error *err) must_check;
