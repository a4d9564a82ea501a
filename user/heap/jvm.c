#include "heap/jvm.h"

#include "base/text.h"
#include "gc/gc.h"
#include "target/arch.h"
#include "target/identity.h"

int jvm_open_source(struct source *source, struct jvm *jvm, struct error *err)
{
	*jvm = (struct jvm){ source };
	TRY(vm_open(source, &jvm->vm, err));
	return gc_open(jvm->vm, &jvm->gc, err);
}

int jvm_open(int pid, struct jvm *jvm, struct error *err)
{
	struct process *process = NULL;
	int ret;

	*jvm = (struct jvm){ 0 };
	if (getpagesize() != MEM_PAGE)
		return fail(err, ENOTSUP, "this kernel has pages of %d KiB; lull needs 4 KiB",
			    getpagesize() / 1024);
	ret = process_open(pid, &process, err);
	if (ret < 0) {
		process_close(process);
		return ret;
	}
	ret = jvm_open_source(&process->source, jvm, err);
	jvm->process = process;
	return ret;
}

struct remains *jvm_hold_remains(const struct jvm *jvm)
{
	vaddr_t start, end;

	image_bss(jvm->vm->libjvm, &start, &end);
	return remains_hold(jvm->process, start);
}

void jvm_use_remains(struct jvm *jvm, struct remains *remains)
{
	jvm->process = NULL;
	jvm->source = jvm->vm->source = &remains->source;
	jvm->vm->mem = &remains->source.mem;
}

/* The JVM joins its jar and its arguments with spaces, so only the command line tells them apart.
 */
static char *main_of(const struct jvm *jvm)
{
	char *main = vm_main(jvm->vm);
	autofree char *line = NULL;

	if (!main || !jvm->process)
		return main;
	line = process_read_file(jvm->process, "cmdline");
	for (const char *word = line, *last = ""; *word; last = word, word += strlen(word) + 1) {
		if (strcmp(last, "-jar") != 0)
			continue;
		if (!text_starts_with(word, main) || word[strlen(main)] != ' ')
			break;
		free(main);
		return xstrdup(word);
	}
	return main;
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
		.pid = jvm->source->pid,
		.version = *jvm->vm->version ? xstrdup(jvm->vm->version) : NULL,
		.collector = jvm->gc ? xstrdup(gc_name(jvm->gc)) : NULL,
		.main = main_of(jvm),
		.container = jvm->process ? process_container(jvm->process) : NULL,
		.start_time_ns = jvm->process ? process_start_time_ns(jvm->process) : UNKNOWN,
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
	if (which == CAVEAT_JDK && vm_is_newer_than_tested(vm))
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
	source_close(jvm->source);
}
