/* The numbers of the HPROF format, and lull's own additions to it. */
#pragma once

#define HPROF_MAGIC "JAVA PROFILE 1.0."
#define RECORD_HEAD_BYTES 9

enum record {
	UTF8 = 1,
	LOAD_CLASS = 2,
	STACK_FRAME = 4,
	STACK_TRACE = 5,
	HEAP_DUMP = 0x0c,
	LAST_AGENT_RECORD = 0x0e,
	HEAP_DUMP_SEGMENT = 0x1c,
	DUMP_END = 0x2c
};
enum subrecord { CLASS_DUMP = 0x20, INSTANCE_DUMP, OBJECT_ARRAY_DUMP, PRIMITIVE_ARRAY_DUMP };
enum root_tag {
	JNI_GLOBAL = 1,
	JNI_LOCAL,
	JAVA_FRAME,
	NATIVE_STACK,
	STICKY_CLASS,
	THREAD_BLOCK,
	MONITOR_USED,
	THREAD_OBJECT,
	UNKNOWN_ROOT = 0xff /* before any other root: lull's word for a parked virtual thread's */
};

/* The types of primitives are those of enum basic_type. */
#define REFERENCE_TYPE 2

/* As lines of a frame. */
enum { NATIVE_METHOD = -3, UNKNOWN_LINE = -1 };

/* A dump of lull's tells of its quality by having these classes. */
#define OWN_PACKAGE "lull"
#define INCOMPLETE_CLASS "IncompleteDump"
#define APPROXIMATE_CLASS "ApproximateDump"
