#include "heap/jvm.h"

#include "gc/gc.h"
#include "target/arch.h"
#include "target/identity.h"

#define NEWEST_TESTED_JDK 25

int jvm_open(int pid, struct jvm *jvm, struct error *err)
{
	*jvm = (struct jvm){ 0 };
	if (getpagesize() != MEM_PAGE)
		return fail(err, ENOTSUP, "this kernel has pages of %d KiB; lull needs 4 KiB",
			    getpagesize() / 1024);
	TRY(process_open(pid, &jvm->process, err));
	TRY(vm_open(jvm->process, &jvm->vm, err));
	return gc_open(jvm->vm, &jvm->gc, err);
}

void jvm_describe(const struct jvm *jvm, struct jvm_info *info)
{
	static const struct {
		const char *name;
		enum vm_flag_type type;
	} flags[] = {
		{ "MaxHeapSize", VM_FLAG_SIZE },
		{ "InitialHeapSize", VM_FLAG_SIZE },
		{ "MaxTenuringThreshold", VM_FLAG_INT },
		{ "ObjectAlignmentInBytes", VM_FLAG_INT },
		{ "UseCompressedOops", VM_FLAG_BOOL },
		{ "UseCompressedClassPointers", VM_FLAG_BOOL },
		{ "UseCompactObjectHeaders", VM_FLAG_BOOL },
		{ "CompactStrings", VM_FLAG_BOOL },
		{ "UseStringDeduplication", VM_FLAG_BOOL },
		{ "UseTLAB", VM_FLAG_BOOL },
	};

	*info = (struct jvm_info){
		.pid = jvm->process->pid,
		.version = *jvm->vm->version ? xstrdup(jvm->vm->version) : NULL,
		.collector = jvm->gc ? xstrdup(jvm->gc->backend->name) : NULL,
		.main = vm_main(jvm->vm),
		.container = process_container(jvm->process),
		.start_time_ns = process_start_time_ns(jvm->process),
	};
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		uint64_t value = vm_flag(jvm->vm, flags[i].name, flags[i].type);

		if (value != UNKNOWN)
			vec_push(&info->flags, (struct jvm_flag){ xstrdup(flags[i].name),
								  flags[i].type == VM_FLAG_BOOL,
								  (int64_t)value });
	}
}

char *jvm_caveat(const struct gc *gc, enum caveat which)
{
	const struct clock *clock = &gc->clock;
	const struct vm *vm = gc->vm;

	if (which == CAVEAT_CLOCK && *clock->why_not_uprobes.message)
		return xasprintf("Fell back to the %s clock: %s.", clock_source_name(clock->source),
				 clock->why_not_uprobes.message);
	if (which == CAVEAT_JDK && vm->jdk > NEWEST_TESTED_JDK)
		return xasprintf(
			"JDK %s is newer than any that lull is tested on, though its layout "
			"passes the self-checks; look for a newer lull.",
			vm->version);
	if (which == CAVEAT_ARCH && !ARCH_IS_X86)
		return xstrdup("lull is not tested on " ARCH_NAME "; compare one capture with "
			       "jcmd's histogram of a JVM that may pause.");
	return NULL;
}

void jvm_close(struct jvm *jvm, bool exiting)
{
	gc_close(jvm->gc, exiting);
	vm_close(jvm->vm);
	process_close(jvm->process);
}
