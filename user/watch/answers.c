#include "watch/answers.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "base/text.h"
#include "export/format.h"
#include "model/load.h"
#include "watch/child.h"
#include "watch/history_page.h"
#include "watch/http.h"
#include "watch/rights.h"

#define ANSWER_S 25

static int open_capture(const struct watch *watch, const char *run, const char *name,
			struct error *err)
{
	autofree char *file = xasprintf("%s" CAPTURE_SUFFIX, name);
	int fd = store_open_capture(&watch->store, run, file);

	return fd < 0 ? fail(err, ENOENT,
			     "There is no such capture; the history lists those that are kept.") :
			fd;
}

static int load(const struct watch *watch, const char *run, const char *name,
		struct capture *capture, struct error *err)
{
	autoclose int fd = open_capture(watch, run, name, err);
	autofree char *path = xasprintf("/proc/self/fd/%d", fd);
	autoinput struct input input = { 0 };

	TRY(fd);
	TRY(input_open(path, &input, err));
	input.name = name;
	return load_capture(&input, capture, err);
}

static int write_capture(const struct watch *watch, const char *run, const char *name, FILE *out,
			 struct error *err)
{
	autocapture struct capture capture = { 0 };

	TRY(load(watch, run, name, &capture, err));
	format_html.write(&(struct report){ &capture, format_default_view(&format_html, &capture),
					    .is_served = true },
			  out);
	return 0;
}

/* The earlier one comes first, whichever way they were picked. */
static int write_diff(const struct watch *watch, const char *run, const char *one,
		      const char *other, FILE *out, struct error *err)
{
	autocapture struct capture before = { 0 }, after = { 0 };
	__attribute__((cleanup(diff_free))) struct diff diff = { 0 };

	if (!one || !other)
		return fail(err, EINVAL, "Pick two captures to compare.");
	diff.before = (struct diff_side){ strcmp(one, other) < 0 ? one : other, &before };
	diff.after = (struct diff_side){ strcmp(one, other) < 0 ? other : one, &after };
	TRY(load(watch, run, diff.before.name, &before, err) ?:
		    load(watch, run, diff.after.name, &after, err));
	diff_assess(&diff);
	format_html.write_diff(
		&(struct report){ &after, format_default_diff_view(&format_html, &before, &after),
				  .is_served = true },
		&diff, out);
	return 0;
}

static int write_file(const struct watch *watch, const char *run, const char *name, FILE *out,
		      struct error *err)
{
	autoclose int fd = open_capture(watch, run, name, err);
	ssize_t sent;

	TRY(fd);
	while ((sent = sendfile(fileno(out), fd, NULL, GIB)) > 0)
		;
	return sent < 0 ? fail(err, errno, "lull cannot read that capture: %m.") : 0;
}

/* Below a run's path. */
static int write_page(const struct watch *watch, const struct watched_jvm *watched, char *page,
		      FILE *out, struct error *err)
{
	const char *name = strsep(&page, "?");
	char *suffix = strstr(name, CAPTURE_SUFFIX);
	struct evkeyvalq query;

	evhttp_parse_query_str(page ?: "", &query);
	if (!strcmp(name, "history")) {
		history_page_write(watch, watched, evhttp_find_header(&query, "all"), out);
		return 0;
	}
	if (!strcmp(name, "diff"))
		return write_diff(watch, watched->run, evhttp_find_header(&query, "before"),
				  evhttp_find_header(&query, "after"), out, err);
	if (!suffix || strlen(suffix) != strlen(CAPTURE_SUFFIX))
		return write_capture(watch, watched->run, name, out, err);
	*suffix = '\0';
	return write_file(watch, watched->run, name, out, err);
}

static int answer(const struct watch *watch, char *path, FILE *out, struct error *err)
{
	vec_for_each(watched, &watch->jvms) {
		autofree char *start = xasprintf(KEY_REPORTS "%s/", (*watched)->run);

		if (text_starts_with(path, start))
			return write_page(watch, *watched, path + strlen(start), out, err);
	}
	return fail(err, ENOENT, NO_SUCH_PAGE);
}

static void send_answer(const struct watch *watch, FILE *draft, int ret, const char *problem)
{
	int code = !ret		  ? HTTP_OK :
		   ret == -ENOENT ? HTTP_NOTFOUND :
		   ret == -EINVAL ? HTTP_BADREQUEST :
				    HTTP_INTERNAL;

	if (!draft)
		return;
	if (ret < 0)
		fprintf(draft, "%s\n", problem);
	http_server_publish(&watch->server, draft, KEY_ANSWERS "%" PRIu64 "/%d", watch->answer.id,
			    code);
}

/* It reads what a request names, so it gives up the JVMs first. */
static _Noreturn void become_answerer(struct watch *watch, char *path)
{
	int store = fcntl(watch->store.fd, F_DUPFD, 3),
	    server = fcntl(watch->server.fd, F_DUPFD, 3);
	struct error problem = { 0 };
	FILE *draft;

	watch->store.fd = dup2(store, STDIN_FILENO);
	watch->server.fd = dup2(server, STDOUT_FILENO);
	closefrom(3);
	alarm(ANSWER_S);
	draft = http_server_draft(&watch->server);
	if (!draft || rights_keep_files() < 0)
		_exit(1);
	send_answer(watch, draft, answer(watch, path, draft, &problem), problem.message);
	_exit(0);
}

bool answers_start(struct watch *watch)
{
	char request[HTTP_MAX_KEY + 1] = "", *path;
	ssize_t length = recv(watch->server.fd, request, HTTP_MAX_KEY, MSG_DONTWAIT);

	if (length <= 0)
		return length < 0 && errno == EAGAIN;
	watch->answer.id = strtoull(request, &path, 10);
	watch->answer.pid = child_start();
	if (!watch->answer.pid)
		become_answerer(watch, path);
	watch->answer.fd = child_open(watch->answer.pid);
	if (watch->answer.fd < 0)
		answers_finish(watch);
	return true;
}

uint64_t answers_finish(struct watch *watch)
{
	int status = 1;
	uint64_t cpu_ns = watch->answer.pid > 0 ? child_reap(watch->answer.pid, &status) : 0;

	close_if_open(&watch->answer.fd);
	watch->answer.fd = -1;
	if (status)
		send_answer(watch, http_server_draft(&watch->server), -EIO,
			    "lull ran out of time or memory for this page; download the capture, "
			    "and use `lull report`.");
	return cpu_ns;
}
