#include "scan/subject.h"

#include "gc/gc.h"

int subject_open(int pid, struct subject *subject, struct error *err)
{
	*subject = (struct subject){ 0 };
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
		.version = xstrdup(subject->vm->version),
		.collector = xstrdup(subject->gc->backend->name),
		.main = vm_main(subject->vm),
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

void subject_close(struct subject *subject, bool exiting)
{
	gc_close(subject->gc, exiting);
	vm_close(subject->vm);
	process_close(subject->process);
}
