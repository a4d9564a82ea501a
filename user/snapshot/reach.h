/*
 * Finds what references lead to in a spooled snapshot, so that a dump can give the rest a
 * root. It goes chunk by chunk, and so needs no more memory than a bit for each 8 bytes.
 */
#pragma once

#include "snapshot/snapshot.h"

/* From reach_begin() to reach_end(), snapshot->objects has only the objects that are not reached.
 */
struct reach;

/* It follows references up to the `weakest`. NULL if there is no memory. `interrupted` may be NULL.
 */
struct reach *reach_begin(struct snapshot *snapshot, enum strength weakest,
			  const volatile sig_atomic_t *interrupted);
void reach_end(struct reach **reach);

#define autoreach __attribute__((cleanup(reach_end)))

/* Takes the object for a root. Does nothing if there is none, or if it is reached. */
void reach_add(struct reach *reach, vaddr_t object);

/* Follows all that was added. Fails with -EINTR, or as snapshot_read() does. */
int reach_follow(struct reach *reach) must_check;

/*
 * Adds an object that existed at the cut to `found`, unless it is reached. From a newer one it goes
 * on through new objects, which then count as reached, and adds the older ones that they lead to.
 */
int reach_through_new(struct reach *reach, vaddr_t object, address_list *found) must_check;

/* About how large the objects are that were reached so far, but for those that it went through. */
uint64_t reach_objects(const struct reach *reach);
uint64_t reach_bytes(const struct reach *reach);
uint64_t reach_newer_bytes(const struct reach *reach); /* of those, made after the cut */

/*
 * Measures what is not reached yet, but for the objects to which nothing refers: one array alone is
 * mostly a buffer. With `only_movable` it also leaves out what hangs only on nodes of collections,
 * which no one hands around. After it, only reach_end() may be called.
 */
int reach_structures(struct reach *reach, bool only_movable, uint64_t *bytes) must_check;

typedef int root_visitor(vaddr_t object, void *context);

/* Chooses few objects from which all that are not reached yet can be. Stops at a failure. */
int reach_the_rest(struct reach *reach, root_visitor *visit, void *context) must_check;
