#include "scan/subject.h"

#include "gc/gc.h"
#include "target/arch.h"
#include "target/identity.h"

#define NEWEST_TESTED_JDK 25

int subject_open(int pid, struct subject *subject, struct error *err)
{
	*subject = (struct subject){ 0 };
	if (getpagesize() != MEM_PAGE)
		return fail(err, ENOTSUP, "this kernel has pages of %d KiB; lull needs 4 KiB",
			    getpagesize() / 1024);
	TRY(process_open(pid, &subject->process, err));
	TRY(vm_open(subject->process, &subject->vm, err));
	return gc_open(subject->vm, &subject->gc, err);
}

void subject_describe(const struct subject *subject, struct jvm_info *jvm)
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

	*jvm = (struct jvm_info){
		.pid = subject->process->pid,
		.version = *subject->vm->version ? xstrdup(subject->vm->version) : NULL,
		.collector = subject->gc ? xstrdup(subject->gc->backend->name) : NULL,
		.main = vm_main(subject->vm),
		.container = process_container(subject->process),
		.start_time_ns = process_start_time_ns(subject->process),
	};
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		uint64_t value = vm_flag(subject->vm, flags[i].name, flags[i].type);

		if (value != UNKNOWN)
			vec_push(&jvm->flags, (struct jvm_flag){ xstrdup(flags[i].name),
								 flags[i].type == VM_FLAG_BOOL,
								 (int64_t)value });
	}
}

char *subject_caveat(const struct gc *gc, enum caveat which)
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

void subject_close(struct subject *subject, bool exiting)
{
	gc_close(subject->gc, exiting);
	vm_close(subject->vm);
	process_close(subject->process);
}
