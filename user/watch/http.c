#include "watch/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <jansson.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/pprof.h"
#include "watch/http_reply.h"
#include "watch/http_server.h"

#define MAX_CONNECTIONS 64
#define MAX_REQUEST_BYTES (8 * KIB)
#define REQUEST_NS (5 * NS_PER_S)
#define RESPONSE_NS (30 * NS_PER_S)
#define SILENCE_NS (60 * NS_PER_S)

struct page {
	char *key;
	int fd;
	size_t size;
	uint64_t added_ns;
	/* It owns the descriptor, and outlives the page while a response is under way. */
	struct evbuffer_file_segment *segment;
};

/* libevent's own timeout starts over with every byte, and it takes any number of connections. */
struct connection {
	struct bufferevent *stream; /* or NULL */
	uint64_t deadline_ns;
};

struct server {
	const struct access *access;
	struct event_base *base;
	struct event *sweeper;
	int inbox;
	VEC(struct page) pages;
	struct connection connections[MAX_CONNECTIONS];
	struct waiting waiting;
	uint64_t heard_ns;
};

static const struct page *page_at(const struct server *server, const char *key)
{
	vec_for_each(page, &server->pages)
		if (!strcmp(page->key, key))
			return page;
	return NULL;
}

static void withdraw(struct server *server, const char *key, size_t length)
{
	for (size_t i = server->pages.len; i--;) {
		struct page *page = &server->pages.items[i];

		if (strncmp(page->key, key, length) != 0)
			continue;
		evbuffer_file_segment_free(page->segment);
		free(page->key);
		*page = server->pages.items[--server->pages.len];
	}
}

static void add_page(struct server *server, const char *key, int fd)
{
	struct stat st;
	struct page page = { .fd = fd, .size = fstat(fd, &st) < 0 ? 0 : st.st_size, time_now_ns() };

	page.segment =
		evbuffer_file_segment_new(fd, 0, (ev_off_t)page.size, EVBUF_FS_CLOSE_ON_FREE);
	if (!page.segment)
		return (void)close(fd);
	page.key = xstrdup(key);
	withdraw(server, key, strlen(key) + 1);
	vec_push(&server->pages, page);
}

/* False if there was none. */
static bool take_message(struct server *server)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char key[HTTP_MAX_KEY + 1] = "";
	struct msghdr message = {
		.msg_iov = &(struct iovec){ key, HTTP_MAX_KEY }, 1, control, sizeof(control)
	};
	ssize_t length = recvmsg(server->inbox, &message, MSG_DONTWAIT);
	int fd;

	if (length == 0 || (length < 0 && errno != EAGAIN))
		event_base_loopbreak(server->base);
	if (length <= 0)
		return false;
	server->heard_ns = time_now_ns();
	if (message.msg_controllen) {
		memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof(fd));
		if (text_starts_with(key, KEY_ANSWERS))
			reply_with_answer(&server->waiting, key + strlen(KEY_ANSWERS), fd);
		else
			add_page(server, key, fd);
	} else if (!(message.msg_flags & MSG_CTRUNC)) {
		withdraw(server, key, strlen(key));
	}
	return true;
}

static void on_message(int unused_fd, short unused, void *context)
{
	(void)unused_fd, (void)unused;
	take_message(context);
}

/* libevent takes a stream's callbacks away when it is done with it, and closes its socket. */
static bool is_open(const struct connection *connection)
{
	bufferevent_event_cb on_event = NULL;

	if (connection->stream)
		bufferevent_getcb(connection->stream, NULL, NULL, &on_event, NULL);
	return on_event;
}

static void cut(struct connection *connection)
{
	if (is_open(connection))
		shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
	if (connection->stream)
		bufferevent_decref(connection->stream);
	*connection = (struct connection){ 0 };
}

static void sweep(int unused_fd, short unused, void *context)
{
	struct server *server = context;
	bool any = false;

	(void)unused_fd, (void)unused;
	for (struct connection *each = server->connections;
	     each < server->connections + MAX_CONNECTIONS; each++) {
		if (!is_open(each) || each->deadline_ns < time_now_ns())
			cut(each);
		any |= !!each->stream;
	}
	if (!any)
		event_del(server->sweeper);
}

/* With all places taken, the connection that is nearest its deadline makes room. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
	struct server *server = context;
	struct connection *place = server->connections;

	for (struct connection *each = place; each < server->connections + MAX_CONNECTIONS; each++)
		if (is_open(place) && (!is_open(each) || each->deadline_ns < place->deadline_ns))
			place = each;
	cut(place);
	*place = (struct connection){ bufferevent_socket_new(base, -1, 0),
				      time_now_ns() + REQUEST_NS };
	if (!place->stream)
		return NULL;
	bufferevent_incref(place->stream);
	bufferevent_setwatermark(place->stream, EV_READ, 0, 2 * MAX_REQUEST_BYTES);
	if (!event_pending(server->sweeper, EV_TIMEOUT, NULL))
		event_add(server->sweeper, &(struct timeval){ 1 });
	return place->stream;
}

static void send_page(struct reply *reply, const struct page *page, const char *type)
{
	if (!page)
		return reply_say(reply, HTTP_NOTFOUND, NO_SUCH_PAGE);
	reply->type = type;
	if (!strcmp(type, TYPE_HTML))
		reply_add_header(reply, "ETag", "\"%" PRIx64 "\"", page->added_ns);
	evbuffer_add_file_segment(reply->body, page->segment, 0, -1);
}

static char *text_of(const struct page *page)
{
	char *text = xcalloc(page->size + 1, 1);

	if (pread(page->fd, text, page->size, 0) < 0)
		*text = 0;
	return text;
}

/* A JVM's samples have its pid as their first label. */
static void send_metrics(struct reply *reply, const struct page *page, uint64_t pid)
{
	autofree char *label = xasprintf("{pid=\"%" PRIu64 "\",", pid);
	autofree char *text = pid ? text_of(page) : NULL;

	reply->type = "text/plain; version=0.0.4; charset=utf-8";
	if (!pid)
		return send_page(reply, page, reply->type);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line == '#' || !strncmp(strchrnul(line, '{'), label, strlen(label)))
			evbuffer_add_printf(reply->body, "%s\n", line);
}

static json_t *load_targets(const struct server *server)
{
	autofree char *text = text_of(page_at(server, KEY_TARGETS));

	return json_loads(text, 0, NULL);
}

/* The scraper is sent to where it found this page. */
static void send_targets(struct reply *reply, const struct server *server, const char *host)
{
	json_auto_t *groups = load_targets(server), *targets = json_pack("[s]", host);
	autofree char *text = NULL;
	json_t *group;
	size_t i;

	if (!targets)
		return reply_say(reply, HTTP_BADREQUEST, "The request needs a Host header.");
	json_array_foreach(groups, i, group)
		json_object_set(group, "targets", targets);
	text = json_dumps(groups, 0);
	reply->type = "application/json";
	evbuffer_add_printf(reply->body, "%s\n", text ?: "[]");
}

/* Parca adds up the profiles that have one time, so each gets that of its request. */
static void send_profile(struct reply *reply, const struct server *server, uint64_t pid,
			 const char *name)
{
	json_auto_t *groups = pid ? NULL : load_targets(server);
	const json_t *labels = json_object_get(json_array_get(groups, 0), "labels");
	const char *only = json_string_value(json_object_get(labels, "pid"));
	autovec byte_list stamp = { 0 };
	autofree char *key = NULL;

	if (json_array_size(groups) > 1)
		return reply_say(reply, HTTP_BADREQUEST,
				 "Several JVMs are watched; pick one with ?pid=. / lists them.");
	pid = only ? strtoull(only, NULL, 10) : pid;
	key = xasprintf(KEY_PROFILES "%" PRIu64 "/%s", pid, name);
	if (!page_at(server, key))
		return reply_say(
			reply, HTTP_NOTFOUND,
			"No such JVM is watched, or it has no such capture yet; / lists the JVMs.");
	if (pprof_stamp(&stamp) < 0)
		return reply_say(reply, HTTP_SERVUNAVAIL, "lull is out of memory.");
	send_page(reply, page_at(server, key), TYPE_BYTES);
	evbuffer_add(reply->body, stamp.items, stamp.len);
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

/* There is no cookie, since a browser would send that to every other port of the host too. */
static bool has_token(const struct server *server, struct evhttp_request *request,
		      const struct evkeyvalq *query)
{
	const struct page *page = page_at(server, KEY_TOKEN);
	const char *bearer = header_of(request, "Authorization") ?: "";
	autofree char *token = page ? text_of(page) : xstrdup("");

	return access_is_token(token, evhttp_find_header(query, "token")) ||
	       (!strncasecmp(bearer, "Bearer ", strlen("Bearer ")) &&
		access_is_token(token, bearer + strlen("Bearer ")));
}

static void route(struct server *server, struct evhttp_request *request,
		  const struct evkeyvalq *query, struct reply *reply)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	const char *pid_text = evhttp_find_header(query, "pid");
	const char *heap = strcmp(evhttp_find_header(query, "live") ?: "", "1") ? "last" : "live";
	uint64_t pid = 0;

	if (!access_allows_host(server->access, header_of(request, "Host")))
		reply_say(reply, HTTP_FORBIDDEN,
			  "lull does not answer to this host name; give it to `lull watch "
			  "--allow-host`.");
	else if (pid_text && (!parse_count(pid_text, &pid) || !pid))
		reply_say(reply, HTTP_BADREQUEST, "pid must be a number; / lists the JVMs.");
	else if (!page_at(server, KEY_METRICS) || !page_at(server, KEY_TARGETS))
		reply_say(reply, HTTP_SERVUNAVAIL, "lull is starting.");
	else if (time_now_ns() - server->heard_ns > SILENCE_NS)
		reply_say(reply, HTTP_SERVUNAVAIL, "lull has stopped watching.");
	else if (!strcmp(path, "/healthz"))
		reply_say(reply, HTTP_OK, "ok");
	else if (!strcmp(path, KEY_METRICS))
		send_metrics(reply, page_at(server, path), pid);
	else if (!strcmp(path, KEY_TARGETS))
		send_targets(reply, server, header_of(request, "Host"));
	else if (!strcmp(path, "/debug/pprof/heap"))
		send_profile(reply, server, pid, heap);
	else if (!strcmp(path, "/debug/pprof/allocs"))
		send_profile(reply, server, pid, server->access->has_allocations ? "allocs" : heap);
	else if (text_starts_with(path, "/debug/pprof"))
		send_page(reply, NULL, TYPE_TEXT);
	else if (server->access->needs_token && !has_token(server, request, query))
		reply_say(
			reply, HTTP_UNAUTHORIZED,
			"This page takes a token. Use the link in the log of `lull watch`, or add "
			"?token= and the text of the file `token` in its store.");
	else if (text_starts_with(path, KEY_REPORTS) && !page_at(server, path))
		reply_later(reply, &server->waiting, server->inbox);
	else
		send_page(reply, *path == '/' ? page_at(server, path) : NULL, TYPE_HTML);
}

static void on_request(struct evhttp_request *request, void *context)
{
	const char *query_text = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	struct reply reply = reply_to(request);
	struct evkeyvalq query;
	const struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
	struct server *server = context;

	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		if (server->connections[i].stream == stream)
			server->connections[i].deadline_ns = time_now_ns() + RESPONSE_NS;
	/* What was published before the request came is served. */
	while (take_message(server))
		;
	if (evhttp_parse_query_str(query_text ?: "", &query) < 0)
		reply_say(&reply, HTTP_BADREQUEST, "The query is malformed.");
	else
		route(server, request, &query, &reply);
	evhttp_clear_headers(&query);
	if (reply.request)
		reply_send(&reply);
}

int http_serve(int listener, int pages, const struct access *access)
{
	static struct server server;
	struct evhttp *http;

	server.access = access;
	server.inbox = pages;
	server.base = event_base_new();
	http = server.base ? evhttp_new(server.base) : NULL;
	if (!http || evhttp_accept_socket(http, listener) < 0)
		return 1;
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(http, MAX_REQUEST_BYTES);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_timeout(http, RESPONSE_NS / NS_PER_S);
	evhttp_set_bevcb(http, on_connection, &server);
	evhttp_set_gencb(http, on_request, &server);
	server.sweeper = event_new(server.base, -1, EV_PERSIST, sweep, &server);
	event_add(event_new(server.base, pages, EV_READ | EV_PERSIST, on_message, &server), NULL);
	return event_base_dispatch(server.base) < 0;
}
