#include "cli/session.h"

#include "cli/resources.h"
#include "cli/signals.h"

enum status session_open(struct session *session, const struct options *options, struct error *err)
{
	int pid = 0, ret = resources_give_way(err) ?: discover_one(&options->filter, &pid, err);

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
