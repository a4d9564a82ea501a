#include "target/source.h"

static const char *reason(int code)
{
	if (code == -E2BIG)
		return "a list or a size there is past lull's limit";
	return code == -E_CHANGED ? "it changed each time that it was read" : strerror(-code);
}

int source_read_failed(const struct source *source, int code, const char *what, struct error *err)
{
	if (code == -ESRCH || source_state(source) == SOURCE_GONE)
		return fail(err, ESRCH, "pid %d exited while it was being read; name a running JVM",
			    source->pid);
	if (code == -EPERM || code == -EACCES)
		return fail(err, EPERM,
			    "no rights to read pid %d; run as root, or with CAP_SYS_PTRACE",
			    source->pid);
	return fail(err, -code, "cannot read %s of pid %d: %s; please report this JVM's version",
		    what, source->pid, reason(code));
}
