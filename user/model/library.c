#include "model/library.h"

#include <ctype.h>

#include "base/text.h"
#include "model/names.h"
#include "model/owners.h"

#define CAFFEINE "benmanes.caffeine.cache."

/* Other libraries have classes in "javax." and "com.sun." too. */
static const char *const jdk_packages[] = { "java.",
					    "jdk.",
					    "sun.",
					    "com.sun.jmx.",
					    "com.sun.crypto.",
					    "com.sun.org.apache.",
					    "javax.management.",
					    "javax.crypto.",
					    "javax.net.",
					    "javax.security.",
					    NULL };

/* All their classes are internals. They are found anywhere in a name, since jars get shaded. */
static const char *const collection_packages[] = {
	"google.common.collect.",
	"google.common.cache.",
	CAFFEINE,
	"it.unimi.dsi.fastutil.",
	"eclipse.collections.",
	"commons.collections",
	"scala.collection.",
	"kotlin.collections.",
	"clojure.lang.Persistent",
	"gnu.trove.",
	"carrotsearch.hppc.",
	"jctools.",
	"agrona.collections.",
	"netty.util.collection.",
	"springframework.util.Concurrent",
	NULL,
};

/* Within java.util, a class whose name ends so is a collection, with the classes nested in it. */
static const char *const collection_endings[] = { "Map",	 "Set",	   "List",	 "Queue",
						  "Deque",	 "table",  "Vector",	 "Stack",
						  "Collections", "Arrays", "Properties", NULL };

static const char *const part_words[] = { "Node",  "Entry",	"Segment", "TreeBin",
					  "Index", "Reference", NULL };

/* In any library, a class with one of these in its name only keeps track of what others own. */
static const char *const side_effect_words[] = { ".jmx.",   "MBean", "Shutdown",
						 "Metrics", "Gauge", NULL };

/* By the start of their names. The first that fits counts. */
static const struct {
	const char *prefix;
	enum class_role role;
} known_classes[] = {
	{ "java.lang.ThreadLocal$ThreadLocalMap", ROLE_WRAPPER },
	{ "java.util.concurrent.atomic.AtomicReference", ROLE_WRAPPER },
	{ "java.util.Optional", ROLE_WRAPPER },
	{ "com.google.common.base.Suppliers$", ROLE_WRAPPER },
	{ "com.google.common.base.Present", ROLE_WRAPPER },
	{ "java.util.KeyValueHolder", ROLE_PART },
	{ "java.lang.ref.Reference$", ROLE_JDK },
	{ "java.lang.ref.ReferenceQueue", ROLE_COLLECTION },
	{ "java.lang.ref.Reference", ROLE_PART },
	{ "java.lang.ref.SoftReference", ROLE_PART },
	{ "java.lang.ref.WeakReference", ROLE_PART },
	{ "java.util.BitSet", ROLE_VALUE },
};

static const char *const values[] = { "java.lang.String", "java.lang.AbstractStringBuilder",
				      "java.math.BigInteger", "java.math.BigDecimal", NULL };

/*
 * A class that ends in "." is a package, and a NULL field is any. The first row that fits counts.
 */
static const struct {
	const char *class, *field;
	unsigned traits;
} known_fields[] = {
	{ "java.lang.Thread", "contextClassLoader", TRAIT_EXPLAINS | TRAIT_SIDE_EFFECT },
	{ "java.lang.Thread", "inheritedAccessControlContext", TRAIT_EXPLAINS | TRAIT_SIDE_EFFECT },
	{ "java.lang.Thread", "threadLocals", TRAIT_INTERNAL },
	{ "java.lang.Thread", "inheritableThreadLocals", TRAIT_INTERNAL },
	{ "java.lang.Thread", "terminatingThreadLocals", TRAIT_INTERNAL },
	{ "java.lang.Thread", "holder", TRAIT_INTERNAL },
	{ "java.lang.Thread", "parkBlocker", TRAIT_SIDE_EFFECT },
	{ "java.lang.ThreadGroup", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.ClassLoader", "parallelLockMap", TRAIT_EXPLAINS },
	{ "java.lang.ClassLoader", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.Class", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.Module", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.ModuleLayer", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.ApplicationShutdownHooks", "hooks", TRAIT_EXPLAINS | TRAIT_SIDE_EFFECT },
	{ "java.security.ProtectionDomain", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.reflect.", NULL, TRAIT_SIDE_EFFECT },
	{ "java.lang.ref.Reference", "queue", TRAIT_SIDE_EFFECT },
	{ "java.lang.ref.Finalizer", NULL, TRAIT_SIDE_EFFECT },
	{ "jdk.internal.ref.", NULL, TRAIT_SIDE_EFFECT },
	{ "sun.misc.Cleaner", NULL, TRAIT_SIDE_EFFECT },
	{ "java.nio.BufferCleaner", NULL, TRAIT_SIDE_EFFECT },
	{ "java.nio.BufferCleaner$PhantomCleaner", NULL, TRAIT_SIDE_EFFECT },
	{ "javax.management.", NULL, TRAIT_SIDE_EFFECT },
	{ "sun.management.", NULL, TRAIT_SIDE_EFFECT },
	{ "java.util.WeakHashMap$Entry", "value", TRAIT_EXPLAINS },
	{ "java.util.concurrent.ThreadPoolExecutor", "workQueue", TRAIT_EXPLAINS },
	{ "java.util.TreeMap$Entry", "parent", TRAIT_BACK_LINK },
	{ "java.util.LinkedHashMap", NULL, TRAIT_BACK_LINK },
	{ "java.util.LinkedHashMap$Entry", NULL, TRAIT_BACK_LINK },
	{ "java.util.LinkedList", "last", TRAIT_BACK_LINK },
	{ "java.util.LinkedList$Node", "prev", TRAIT_BACK_LINK },
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool holds_any(const char *name, const char *const *words)
{
	while (*words && !strstr(name, *words))
		words++;
	return *words;
}

/* Whether the class, or one that it is nested in, is named as a collection is. */
static bool ends_as_collection(const char *simple_name)
{
	for (const char *const *ending = collection_endings; *ending; ending++)
		for (const char *at = simple_name; (at = strstr(at, *ending)); at++)
			if (!isalpha((unsigned char)at[strlen(*ending)]))
				return true;
	return false;
}

static enum class_role role_of_internal(const char *name)
{
	const char *simple = class_simple_name(name);
	const char *innermost = strrchr(simple, '$') ?: simple;

	/* Caffeine generates its classes, named by their features. Nodes begin with P or F. */
	if (strstr(name, CAFFEINE) && isupper((unsigned char)simple[1]))
		return strchr("PF", simple[0]) ? ROLE_PART : ROLE_COLLECTION;
	return holds_any(innermost, part_words) && !ends_as_collection(innermost) ? ROLE_PART :
										    ROLE_COLLECTION;
}

enum class_role library_class_role(const char *class_name)
{
	size_t length = strcspn(class_name, "[");

	for (size_t i = 0; i < ARRAY_SIZE(known_classes); i++)
		if (text_starts_with(class_name, known_classes[i].prefix))
			return known_classes[i].role;
	if (!starts_with_any(class_name, jdk_packages))
		return holds_any(class_name, collection_packages) ? role_of_internal(class_name) :
								    ROLE_APPLICATION;
	for (const char *const *value = values; *value; value++)
		if (strlen(*value) == length && text_starts_with(class_name, *value))
			return ROLE_VALUE;
	if (text_starts_with(class_name, "java.util.") &&
	    ends_as_collection(class_simple_name(class_name)))
		return role_of_internal(class_name);
	return ROLE_JDK;
}

bool library_has_keys_beside_values(const char *class_name)
{
	return !strcmp(class_name, "java.util.IdentityHashMap") ||
	       !strcmp(class_name, "java.util.ImmutableCollections$MapN");
}

bool library_links_dequeued_to_itself(const char *class_name)
{
	return text_starts_with(class_name, "java.util.concurrent.") &&
	       library_class_role(class_name) == ROLE_PART;
}

unsigned library_field_traits(const char *class_name, enum class_role role, const char *field)
{
	if (text_starts_with(field, "this$") || text_starts_with(field, "val$") ||
	    text_starts_with(field, "arg$"))
		return TRAIT_SYNTHETIC;
	for (size_t i = 0; role != ROLE_APPLICATION && i < ARRAY_SIZE(known_fields); i++) {
		const char *class = known_fields[i].class, *name = known_fields[i].field;

		if ((!name || !strcmp(name, field)) && text_starts_with(class_name, class) &&
		    (class[strlen(class) - 1] == '.' || !class_name[strlen(class)]))
			return known_fields[i].traits;
	}
	return holds_any(class_name, side_effect_words) ? TRAIT_SIDE_EFFECT : 0;
}

/* TRAIT_INTERNAL is set for every internal. */
static unsigned traits_of_frame(const char *frame)
{
	bool is_static = text_starts_with(frame, FRAME_STATIC);
	autofree char *class = xstrdup(frame + (is_static ? strlen(FRAME_STATIC) : 0));
	char *dot = strrchr(class, '.');
	enum class_role role;

	if (!dot || strchr(class, ' '))
		return 0;
	*dot = '\0';
	role = library_class_role(class);
	return library_field_traits(class, role, dot + 1) |
	       (role_is_internal(role) && !is_static ? TRAIT_INTERNAL : 0);
}

bool frame_is_collection_internal(const char *frame)
{
	return (strstr(frame, "[]") && !strchr(frame, ' ')) ||
	       traits_of_frame(frame) & TRAIT_INTERNAL;
}

bool frame_explains_leak(const char *frame)
{
	return text_starts_with(frame, FRAME_THREAD_LOCAL) || !strcmp(frame, FRAME_SOFT) ||
	       traits_of_frame(frame) & TRAIT_EXPLAINS;
}
