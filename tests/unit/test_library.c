/* What lull makes of the names of real classes and fields. */
#include "unit.h"

#include "model/library.h"
#include "model/owners.h"

#define CAFFEINE "com.github.benmanes.caffeine.cache."

TEST(classes_have_their_roles)
{
	static const struct {
		const char *name;
		enum class_role role;
	} cases[] = {
		{ "org.apache.catalina.session.StandardSession", ROLE_APPLICATION },
		{ "com.shop.OrderMap", ROLE_APPLICATION },
		{ "javafx.scene.Node", ROLE_APPLICATION },
		{ "java.lang.Thread", ROLE_JDK },
		{ "java.lang.StringCoding", ROLE_JDK },
		{ "java.lang.ref.Reference$ReferenceHandler", ROLE_JDK },
		{ "java.util.Timer", ROLE_JDK },
		{ "java.util.ListResourceBundle", ROLE_JDK },
		{ "java.util.concurrent.ThreadPoolExecutor", ROLE_JDK },
		{ "java.lang.String", ROLE_VALUE },
		{ "java.lang.String[]", ROLE_VALUE },
		{ "java.math.BigDecimal", ROLE_VALUE },
		{ "java.util.BitSet", ROLE_VALUE },
		{ "java.util.HashMap", ROLE_COLLECTION },
		{ "java.util.HashMap$EntrySet", ROLE_COLLECTION },
		{ "java.util.Hashtable", ROLE_COLLECTION },
		{ "java.util.ArrayDeque", ROLE_COLLECTION },
		{ "java.util.ImmutableCollections$List12", ROLE_COLLECTION },
		{ "java.util.Collections$SynchronizedMap", ROLE_COLLECTION },
		{ "java.util.concurrent.LinkedBlockingQueue", ROLE_COLLECTION },
		{ "java.lang.ref.ReferenceQueue", ROLE_COLLECTION },
		{ "com.google.common.cache.LocalCache", ROLE_COLLECTION },
		{ "org.apache.hadoop.thirdparty.com.google.common.collect.RegularImmutableMap",
		  ROLE_COLLECTION },
		{ "it.unimi.dsi.fastutil.longs.Long2ObjectOpenHashMap", ROLE_COLLECTION },
		{ CAFFEINE "SSMS", ROLE_COLLECTION },
		{ CAFFEINE "BoundedLocalCache", ROLE_COLLECTION },
		{ CAFFEINE "PSMS", ROLE_PART },
		{ "java.util.HashMap$Node", ROLE_PART },
		{ "java.util.HashMap$Node[]", ROLE_PART },
		{ "java.util.TreeMap$Entry", ROLE_PART },
		{ "java.util.concurrent.ConcurrentHashMap$TreeBin", ROLE_PART },
		{ "java.util.concurrent.ConcurrentSkipListMap$Index", ROLE_PART },
		{ "com.google.common.cache.LocalCache$Segment", ROLE_PART },
		{ "java.lang.ref.SoftReference", ROLE_PART },
		{ "java.util.Optional", ROLE_WRAPPER },
		{ "java.util.concurrent.atomic.AtomicReference", ROLE_WRAPPER },
		{ "java.lang.ThreadLocal$ThreadLocalMap$Entry", ROLE_WRAPPER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (library_class_role(cases[i].name) != cases[i].role)
			fail_msg("%s has role %d", cases[i].name,
				 library_class_role(cases[i].name));
}

TEST(fields_have_their_traits)
{
	static const struct {
		const char *class, *field;
		unsigned traits;
	} cases[] = {
		{ "com.shop.Cart", "items", 0 },
		{ "com.shop.Worker", "contextClassLoader", 0 },
		{ "com.shop.Cart$1", "this$0", TRAIT_SYNTHETIC },
		{ "com.shop.Cart$1", "val$order", TRAIT_SYNTHETIC },
		{ "com.shop.Cart$$Lambda", "arg$1", TRAIT_SYNTHETIC },
		{ "java.lang.Thread", "contextClassLoader", TRAIT_EXPLAINS | TRAIT_SIDE_EFFECT },
		{ "java.lang.Thread", "threadLocals", TRAIT_INTERNAL },
		{ "java.lang.Thread", "target", 0 },
		{ "java.lang.ThreadGroup", "threads", TRAIT_SIDE_EFFECT },
		{ "java.lang.ClassLoader", "parallelLockMap", TRAIT_EXPLAINS },
		{ "java.lang.ClassLoader", "classes", TRAIT_SIDE_EFFECT },
		{ "java.lang.ClassValue$Entry", "value", 0 },
		{ "java.lang.reflect.Method", "clazz", TRAIT_SIDE_EFFECT },
		{ "com.sun.jmx.mbeanserver.Repository", "domainTb", TRAIT_SIDE_EFFECT },
		{ "org.apache.tomcat.util.modeler.BaseModelMBean", "resource", TRAIT_SIDE_EFFECT },
		{ "java.util.WeakHashMap$Entry", "value", TRAIT_EXPLAINS },
		{ "java.util.concurrent.ThreadPoolExecutor", "workQueue", TRAIT_EXPLAINS },
		{ "java.util.LinkedHashMap$Entry", "before", TRAIT_BACK_LINK },
		{ "java.util.LinkedList$Node", "prev", TRAIT_BACK_LINK },
		{ "java.util.LinkedList$Node", "next", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned traits = library_field_traits(
			cases[i].class, library_class_role(cases[i].class), cases[i].field);

		if (traits != cases[i].traits)
			fail_msg("%s.%s has traits %#x", cases[i].class, cases[i].field, traits);
	}
}

TEST(frames_are_internals_or_explain_a_leak)
{
	static const struct {
		const char *frame;
		bool is_internal, explains;
	} cases[] = {
		{ "com.shop.Cart.items", false, false },
		{ "java.util.HashMap.table", true, false },
		{ "java.lang.Object[]", true, false },
		{ "java.lang.Thread.threadLocals", true, false },
		{ "java.util.WeakHashMap$Entry.value", true, true },
		{ "java.lang.Thread.contextClassLoader", false, true },
		{ FRAME_STATIC "java.util.Collections.EMPTY_MAP", false, false },
		{ FRAME_STATIC "java.lang.ApplicationShutdownHooks.hooks", false, true },
		{ FRAME_THREAD_LOCAL "com.shop.Context.CURRENT", false, true },
		{ FRAME_THREAD "java.util.HashMap.table[]", false, false },
		{ FRAME_SHARED "byte[]", false, false },
		{ FRAME_SOFT, false, true },
		{ FRAME_ELLIPSIS, false, false },
		{ "", false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (frame_is_collection_internal(cases[i].frame) != cases[i].is_internal ||
		    frame_explains_leak(cases[i].frame) != cases[i].explains)
			fail_msg("\"%s\" is misjudged", cases[i].frame);
}

TEST(only_some_maps_have_keys_beside_values)
{
	assert_true(library_has_keys_beside_values("java.util.IdentityHashMap"));
	assert_true(library_has_keys_beside_values("java.util.ImmutableCollections$MapN"));
	assert_false(library_has_keys_beside_values("java.util.HashMap"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(classes_have_their_roles),
		cmocka_unit_test(fields_have_their_traits),
		cmocka_unit_test(frames_are_internals_or_explain_a_leak),
		cmocka_unit_test(only_some_maps_have_keys_beside_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
