/* What `--live` makes of a heap: its two trees, and the owners of its memory. */
#pragma once

#include "base/alloc.h"
#include "model/allocations.h"
#include "model/memory.h"
#include "model/native.h"

#define NO_INDEX UINT32_MAX

/* Frames of both trees, beside "a.B.field" and the names of classes. */
#define FRAME_STATIC "static " /* and a field */
#define FRAME_THREAD "thread " /* and the name of one, or of a group: "exec-*" */
#define FRAME_ANY_THREAD "thread *" /* where no text from the heap may be */
#define FRAME_THREAD_LOCAL "thread-local " /* and the field that has its ThreadLocal */
#define FRAME_LOCAL "(local variable)"
#define FRAME_SOFT "(softly reachable)"
#define FRAME_FINAL "(awaiting finalization)"
#define FRAME_OTHERS "(other holders)"
#define FRAME_ELLIPSIS "..."
/* In the retained tree only, with a class: objects that no one field keeps alive. */
#define FRAME_SHARED "(shared) "
/* Likewise with a class: loaders of struct dead_loaders. It has holders if they are shared. */
#define FRAME_DEAD_LOADER "(dead loader) "

/* With it, no path in a file has more than the 256 frames that a reader takes. */
#define MAX_TREE_DEPTH 250

typedef VEC(char *) text_list;

/*
 * A node in a tree of frames, whose leaves are the classes of the objects that they count. The
 * figures are its own, without its children's.
 */
struct capture_path {
	uint32_t parent; /* an earlier index, or NO_INDEX at a root */
	uint32_t class; /* at a leaf: index into capture.classes; else NO_INDEX */
	char *frame; /* "static Shop.ORDERS", "java.util.HashMap.table", "Shop$Order[]" */
	uint64_t instances, bytes;
	uint64_t buffer_bytes[NR_BUFFER_KINDS]; /* what these objects own outside the heap */

	/* The rest is set only in the retained tree. */
	/* Index + 1 of the owner that has all from here down to the next node with one; or 0. */
	uint32_t owner;
	text_list
		holders; /* of a shared frame: the frames that hold its objects, if they are few */
};

typedef VEC(struct capture_path) path_tree;

enum owner_kind {
	OWNER_FIELD, /* a static field, an instance field, or a thread-local */
	OWNER_SHARED, /* objects of one class that several fields hold */
	OWNER_THREAD, /* threads of one group, or their local variables */
	OWNER_ROOT, /* "JNI global", FRAME_FINAL and the like */
	NR_OWNER_KINDS
};

/* Ends the name of a shared owner that has more holders than its fields. */
#define OWNER_AND_OTHERS " and others"

enum owner_stack_role {
	STACK_HOLDS, /* the frame keeps the owner's largest instance alive */
	STACK_FINALIZES, /* the owner's objects wait until that finalize() returns */
};

struct owner_stack {
	enum owner_stack_role role;
	char *thread; /* NULL if no stack has a part in the owner */
	uint32_t status;
	struct thread_frame frame; /* with the most telling values of the whole thread */
};

/* One of an owner's largest instances or entries. */
struct owner_example {
	bool is_entry;
	char *class_name; /* a display name */
	uint64_t bytes;
	value_list values;
};

typedef VEC(struct owner_example) example_list;

/* Memory that would be freed together. No byte has two owners. */
struct capture_owner {
	enum owner_kind kind;
	/*
	 * Without packages: "ManagerBase.sessions", "Audit.recent and static Orders.BY_ID", "thread
	 * pool-*-thread-1"; or with too many holders to name, "Order (many holders)".
	 */
	char *name;
	/*
	 * What it is known by from one capture to the next, sorted. Each is a frame of the retained
	 * tree: a holder's, or with too many holders the shared frame itself.
	 */
	text_list fields;
	uint64_t retained_bytes;
	uint64_t shared_bytes; /* the part of those that goes only when all of `fields` let go */
	uint64_t soft_bytes; /* the part that only soft references hold */
	uint64_t native_bytes; /* outside the heap, beside retained_bytes */
	enum native_kind native_kind; /* of most of those */
	/* The objects that have the field; or the threads; or the shared objects. */
	uint64_t instances;
	uint64_t largest_instance_bytes; /* in the heap and native */
	uint64_t entries; /* as size() would say, summed over the instances; may be 0 */
	uint64_t largest_entry_bytes; /* in the heap and native; 0 if it is not known */
	char *entry_class; /* a display name; NULL if there are no entries */
	/* The frame within it that has most of its bytes, or NULL. */
	char *inner_field;
	uint64_t inner_bytes;
	/* If it lies below a group of threads: how many of them have a part of it; else 0. */
	uint64_t threads;
	char *largest_thread; /* the name of one of several, if it has over two thirds; or NULL */
	/* Frames that lead to it from a root or the last static field, less collections' own. */
	text_list path;
	/* A focus has left only a part of it, so its instances, entries and threads are 0. */
	bool is_partial;
	struct owner_stack stack;
	example_list
		examples; /* only with --values: instances and then entries, each largest first */
	VEC(struct owner_origin) origins; /* only from `lull alloc` */
};

/* Whether it has more outside the heap than in it. */
static inline bool owner_is_native(const struct capture_owner *owner)
{
	return owner->native_bytes > owner->retained_bytes;
}

/* Largest first, by retained_bytes + native_bytes. */
typedef VEC(struct capture_owner) owner_list;

/*
 * Class loaders of one class that define the same classes, and that only a side effect keeps
 * alive, such as a thread's context class loader. They are mostly left from redeployments.
 */
struct dead_loaders {
	char *name; /* of their class, as jcmd prints it */
	uint64_t count, retained_bytes;
	uint64_t copies; /* all loaders that define those classes, with any that are in use */
	char *kept_by; /* a frame of `path` */
	text_list path; /* as an owner's */
};

/* Most retained bytes first. */
typedef VEC(struct dead_loaders) dead_loaders_list;

/* Objects that hang together, and that no root leads to. They are dead, or their holder was missed.
 */
struct unreached {
	char *name; /* of the class of the first, as a display name */
	uint64_t instances, bytes;
	char *main_class; /* the one that says most about them, likewise */
	uint64_t main_instances;
};

/* Largest first. */
typedef VEC(struct unreached) unreached_list;

/* Adds formatted text to the end of the list. */
#define text_list_add(list, ...) vec_push(list, xasprintf(__VA_ARGS__))

/* The caller frees the result. */
char *text_list_join(const text_list *list, const char *separator) never_null;

/* For each node of a retained tree, the index of its owner or NO_INDEX. The caller frees them. */
uint32_t *path_tree_owners(const path_tree *tree) never_null;

void text_list_free(text_list *list);
void path_tree_free(path_tree *tree);
/* All that holds only for the whole of it. */
void owner_free_details(struct capture_owner *owner);
void owner_list_free(owner_list *owners);
void unreached_free(struct unreached *structure);
void unreached_list_free(unreached_list *list);
void dead_loaders_list_free(dead_loaders_list *list);

#define autotexts __attribute__((cleanup(text_list_free)))
