#include "target/source.h"

static const char *reason(int code)
{
	if (code == -E2BIG)
		return "a list or a size there is past lull's limit";
	return code == -E_CHANGED ? "it changed each time that it was read" : strerror(-code);
}

void mapping_path_trim(char *path)
{
	static const char deleted[] = " (deleted)";
	size_t len = strlen(path);

	if (len > strlen(deleted) && !strcmp(path + len - strlen(deleted), deleted))
		path[len - strlen(deleted)] = '\0';
}

int source_read_failed(const struct source *source, int code, const char *what, struct error *err)
{
	if (source->file_name)
		return fail(err, -code, "cannot read %s in %s: %s; check that the core is whole",
			    what, source->file_name,
			    code == -E_CHANGED ? "it was being changed" : reason(code));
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
