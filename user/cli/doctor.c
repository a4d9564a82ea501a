#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/output.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/resources.h"
#include "cli/version.h"
#include "heap/jvm.h"
#include "heap/scan.h"
#include "heap/scan_listing.h"

#define HOST_PID_NAMESPACE 0xeffffffc /* the kernel's PROC_PID_INIT_INO */
#define QUIET_POINT_TIMEOUT_NS (10 * NS_PER_S)

static const struct argp_option table[] = { OPTION_ENTRIES_JVM, OPTION_ENTRY_HELP, { 0 } };

static const char help[] =
	"Show what works on this kernel, with these rights and on that JVM, and the cure for what "
	"does not. The status is 1 if the JVM cannot be captured. Add the output to a bug "
	"report.\v"
	"Examples:\n"
	"  lull doctor\n"
	"  lull doctor 4242\n"
	"  lull doctor --container 3f2a9c1b";

/* Takes over `raw`, which may hold text from the target. */
static void write_finding(FILE *out, bool works, const char *topic, char *raw)
{
	autofree char *printable = text_printable(raw);

	fprintf(out, "%-3s %-12s %s\n", works ? "ok" : "no", topic, printable);
	free(raw);
}

#define say(out, works, topic, ...) write_finding(out, works, topic, xasprintf(__VA_ARGS__))

static bool may_trace_others(void)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct has[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &self, has) == 0 && has->effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}

static void check_reading(FILE *out)
{
	FILE *setting = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int scope = setting ? fgetc(setting) - '0' : 0;

	if (setting)
		fclose(setting);
	if (scope == 3)
		say(out, false, "reading",
		    "kernel.yama.ptrace_scope is 3; reboot with a lower one");
	else if (may_trace_others())
		say(out, true, "reading", "the JVMs of all users");
	else if (scope > 0)
		say(out, false, "reading",
		    "kernel.yama.ptrace_scope is %d; run as root, or with CAP_SYS_PTRACE", scope);
	else
		say(out, true, "reading",
		    "the JVMs of uid %u only; for others, run as root or with CAP_SYS_PTRACE",
		    geteuid());
}

static void check_host(FILE *out)
{
	struct utsname system = { 0 };
	struct stat namespace = { 0 };
	struct error problem;
	bool has_bpf = probes_check_kernel(&problem) == 0;

	uname(&system);
	say(out, true, "lull", LULL_VERSION " on %s %s, %s", system.sysname, system.release,
	    system.machine);
	say(out, true, "sight", "%s",
	    stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino == HOST_PID_NAMESPACE ?
		    "every process of the host" :
		    "this PID namespace only; for other containers, run lull on the host");
	check_reading(out);
	say(out, has_bpf, "BPF", "%s", has_bpf ? "the programs load" : problem.message);
}

static void describe_jvm(const struct jvm *jvm, FILE *out)
{
	const struct image *libjvm = jvm->vm->libjvm;
	const struct debug_file *debug = image_debug_file(libjvm);
	autofree char *untested = jvm_caveat(jvm->gc, CAVEAT_JDK);
	char flags[512] = "";
	struct jvm_info info;

	jvm_describe(jvm, &info);
	say(out, true, "JVM", "%s (pid %d): JDK %s, %s%s%s", info.main ?: "unknown", info.pid,
	    jvm->vm->version, info.collector, info.container ? ", container " : "",
	    info.container ?: "");
	if (untested)
		say(out, false, "tested", "%s", untested);
	vec_for_each(flag, &info.flags)
		snprintf(flags + strlen(flags), sizeof(flags) - strlen(flags), " %s=%" PRId64,
			 flag->name, flag->value);
	say(out, true, "flags", "%s", flags + !!*flags);
	say(out, true, "library", "%s", image_path(libjvm));
	if (debug)
		say(out, true, "symbols", "from %s, in %s root", debug->path,
		    debug->on_host ? "lull's" : "the JVM's");
	else
		say(out, image_has_symtab(libjvm), "symbols", "%s",
		    image_has_symtab(libjvm) ? "in the library" :
					       "stripped, and no debug file matches");
	jvm_info_free(&info);
}

/* Goes as far as a capture does before it reads objects. Each clock has the JVM opened afresh. */
static bool check_clock(int pid, enum clock_source clock, FILE *out)
{
	const struct scan_limits limits = { clock, QUIET_POINT_TIMEOUT_NS, .max_memory = UNKNOWN };
	autofree char *topic = xasprintf("%s clock", clock_source_name(clock));
	struct heap_listing listing = { 0 };
	struct jvm jvm;
	struct error problem;
	struct scan_ctx scan;
	int ret = jvm_open(pid, &jvm, &problem);

	ret = ret ?: scan_begin(&scan, jvm.gc, &limits, &problem);
	if (!ret && (ret = scan_list_heap(&scan, &listing, &problem)))
		scan_failed(&scan, ret, &problem);
	if (ret)
		say(out, false, topic, "%s", problem.message);
	else
		say(out, true, topic, "%s in use, in %s regions", show_size(listing.used).text,
		    show_count(listing.regions.len).text);
	vec_free(&listing.regions);
	jvm_close(&jvm, false);
	return !ret;
}

static int check_jvm(int pid, FILE *out, struct error *err)
{
	struct jvm jvm;
	int ret = jvm_open(pid, &jvm, err);
	bool works = false;

	if (!ret)
		describe_jvm(&jvm, out);
	jvm_close(&jvm, false);
	TRY(ret);
	for (enum clock_source clock = CLOCK_SOURCE_UPROBE; clock <= CLOCK_SOURCE_POLL; clock++)
		works |= check_clock(pid, clock, out);
	return works ? 0 : fail(err, ENOTSUP, "no clock works on pid %d; see the cures above", pid);
}

static enum status run(int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = { "doctor", table, "[JVM]", help,
					      offers_text_and_json };
	autooutput struct output output = OUTPUT_INIT;
	struct options options = { 0 };
	const struct jvm_filter *filter = &options.filter;
	int pid, ret;

	if (options_parse(&syntax, argc, argv, &options, NULL, err) < 0)
		return STATUS_USAGE;
	if (resources_give_way(err) < 0 || output_open(&output, NULL, err) < 0 ||
	    output_begin(&output, false, err) < 0)
		return STATUS_FAILED;
	check_host(output.file);
	ret = discover_one(filter, &pid, err);
	if (!ret) {
		ret = check_jvm(pid, output.file, err);
	} else if (!filter->pid && !filter->main && !filter->container) {
		say(output.file, false, "JVM", "%s", err->message);
		ret = 0;
	}
	if (output_finish(&output, err) < 0)
		return STATUS_FAILED;
	return ret == -ENOTUNIQ ? STATUS_USAGE : ret ? STATUS_FAILED : STATUS_DONE;
}

const struct command command_doctor = { "doctor", "Show what works here, and what to do", run };
