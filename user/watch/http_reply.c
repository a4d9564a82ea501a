#include "watch/http_reply.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "watch/http.h"
#include "watch/http_server.h"

struct reply reply_to(struct evhttp_request *request)
{
	return (struct reply){ request, HTTP_OK, TYPE_TEXT,
			       evhttp_request_get_output_buffer(request) };
}

void reply_say(struct reply *reply, int code, const char *text)
{
	reply->code = code;
	reply->type = TYPE_TEXT;
	evbuffer_add_printf(reply->body, "%s\n", text);
}

void reply_add_header(struct reply *reply, const char *name, const char *format, ...)
{
	char value[2 * HTTP_MAX_KEY];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	evhttp_add_header(evhttp_request_get_output_headers(reply->request), name, value);
}

void reply_send(struct reply *reply)
{
	reply_add_header(reply, "Content-Type", "%s", reply->type);
	reply_add_header(reply, "X-Content-Type-Options", "nosniff");
	reply_add_header(reply, "Cache-Control", "no-store");
	reply_add_header(reply, "Referrer-Policy", "no-referrer");
	if (reply->code == HTTP_UNAUTHORIZED)
		reply_add_header(reply, "WWW-Authenticate", "Bearer");
	reply_add_header(reply, "Connection", "close");
	/* libevent 2.1 would send the body all the same. */
	if (evhttp_request_get_command(reply->request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(reply->body, SIZE_MAX);
	evhttp_send_reply(reply->request, reply->code, NULL, NULL);
}

void reply_later(struct reply *reply, struct waiting *waiting, int watcher)
{
	static const char busy[] = "lull is busy with other pages; try again.";
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(reply->request);
	struct evhttp_request **place = &waiting->requests[waiting->next % MAX_WAITING];
	autofree char *text = xasprintf("%" PRIu64 "%s?%s", waiting->next, evhttp_uri_get_path(uri),
					evhttp_uri_get_query(uri) ?: "");

	if (strlen(text) > HTTP_MAX_KEY)
		return reply_say(reply, HTTP_NOTFOUND, NO_SUCH_PAGE);
	if (send(watcher, text, strlen(text), MSG_DONTWAIT) < 0)
		return reply_say(reply, HTTP_SERVUNAVAIL, busy);
	if (*place) {
		struct reply oldest = reply_to(*place);

		reply_say(&oldest, HTTP_SERVUNAVAIL, busy);
		reply_send(&oldest);
	}
	*place = reply->request;
	reply->request = NULL;
	waiting->next++;
}

/* "WORKLOAD-PID-TIME.lull" for "/jvm/WORKLOAD/START-PID/TIME.lull", which the store has. */
static void name_download(struct reply *reply, const char *path)
{
	const char *workload = path + strlen(KEY_REPORTS), *name = basename(path), *pid = name - 1;

	while (pid > workload && isdigit((unsigned char)pid[-1]))
		pid--;
	reply->type = TYPE_BYTES;
	reply_add_header(reply, "Content-Disposition", "attachment; filename=\"%.*s-%.*s-%s\"",
			 (int)strcspn(workload, "/"), workload, (int)(name - 1 - pid), pid, name);
}

void reply_with_answer(struct waiting *waiting, const char *key, int fd)
{
	char *status;
	uint64_t number = strtoull(key, &status, 10);
	struct evhttp_request **place = &waiting->requests[number % MAX_WAITING];
	struct reply reply;
	const char *path;

	if (!*place || number + MAX_WAITING < waiting->next)
		return (void)close(fd);
	reply = reply_to(*place);
	path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(*place));
	*place = NULL;
	reply.code = (int)strtol(status + 1, NULL, 10);
	reply.type = reply.code == HTTP_OK ? TYPE_HTML : TYPE_TEXT;
	if (reply.code == HTTP_OK && strstr(basename(path), ".lull"))
		name_download(&reply, path);
	evbuffer_add_file(reply.body, fd, 0, -1);
	reply_send(&reply);
}
