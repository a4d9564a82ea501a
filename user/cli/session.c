#include "cli/session.h"

#include "capture/saved.h"
#include "cli/present.h"
#include "cli/progress.h"
#include "cli/resources.h"
#include "cli/signals.h"

static int open_core(struct session *session, const struct options *options, struct error *err)
{
	const struct capture_options unpacking = { .progress = progress_show,
						   .spool_directory = session->spool_directory };
	autoinput struct input input = { 0 };
	int ret;

	TRY(present_check_files(options, err) ?: resources_give_way(err));
	TRY(input_open(options->core, &input, err));
	if (input.kind != INPUT_CORE)
		return fail(err, EINVAL,
			    "%s is no core; name a JVM or a core, or open it with 'lull report'",
			    input.name);
	TRY(output_open(&session->output, options->path, err));
	ret = jvm_open_core(&input, &unpacking, options->jdk_folder, &session->jvm, err);
	progress_end();
	session->interrupted = signals_catch(&session->output);
	return ret;
}

enum status session_open(struct session *session, const struct options *options, struct error *err)
{
	int pid = 0, ret;

	if (options->core)
		return open_core(session, options, err) < 0 ? STATUS_FAILED : STATUS_DONE;
	ret = resources_give_way(err) ?: discover_one(&options->filter, &pid, err);
	if (ret < 0)
		return ret == -ENOTUNIQ ? STATUS_USAGE : STATUS_FAILED;
	/* Until the signals are caught, Ctrl-C simply ends the wait for a FIFO's reader. */
	if (output_open(&session->output, options->path, err) < 0)
		return STATUS_FAILED;
	session->interrupted = signals_catch(&session->output);
	return jvm_open(pid, &session->jvm, err) < 0 ? STATUS_FAILED : STATUS_DONE;
}

void session_leave_jvm(struct session *session)
{
	jvm_close(&session->jvm, true);
	session->jvm = (struct jvm){ 0 };
}

void session_close(struct session *session)
{
	output_free(&session->output);
	signals_forget_output();
	session_leave_jvm(session);
}
