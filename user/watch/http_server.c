#include "watch/http_server.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "watch/http.h"
#include "watch/rights.h"

#define BACKLOG 128

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* No name is looked up. A bare port, or one after a bare colon, is on loopback. */
static int parse_address(const char *text, union address *address, struct error *err)
{
	const char *colon = strrchr(text, ':');
	int length = colon ? (int)(colon - text) : 0;
	int bracket = length > 1 && text[0] == '[' && colon[-1] == ']';
	autofree char *host = xasprintf("%.*s", length - 2 * bracket, text + bracket);
	bool is_loopback = !*host || !strcmp(host, "localhost");
	uint64_t port;

	*address = (union address){ .v6 = { bracket ? AF_INET6 : AF_INET } };
	if (!parse_count(colon ? colon + 1 : text, &port) || port > UINT16_MAX ||
	    inet_pton(address->any.sa_family, is_loopback ? "127.0.0.1" : host,
		      bracket ? (void *)&address->v6.sin6_addr : &address->v4.sin_addr) != 1)
		return fail(err, EINVAL,
			    "--listen cannot be '%s'; give an IP address and a port, such as "
			    "127.0.0.1:7455 or [::1]:7455, or 'off'",
			    text);
	address->v4.sin_port = htons(port);
	return 0;
}

int http_server_check_address(const char *address, struct error *err)
{
	return parse_address(address, &(union address){ 0 }, err);
}

static int listen_at(struct http_server *server, const char *text, int *fd, struct error *err)
{
	char host[INET6_ADDRSTRLEN];
	union address address;
	socklen_t size = sizeof(address);
	bool is_v6;

	TRY(parse_address(text, &address, err));
	is_v6 = address.any.sa_family == AF_INET6;
	*fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(*fd, &address.any, size) < 0 || listen(*fd, BACKLOG) < 0 ||
	    getsockname(*fd, &address.any, &size) < 0)
		return fail(
			err, errno,
			"cannot listen on %s: %m; choose another address with --listen, or 'off'",
			text);
	inet_ntop(address.any.sa_family,
		  is_v6 ? (void *)&address.v6.sin6_addr : &address.v4.sin_addr, host, sizeof(host));
	snprintf(server->address, sizeof(server->address), is_v6 ? "[%s]:%d" : "%s:%d", host,
		 ntohs(address.v4.sin_port));
	return 0;
}

/* It ends when its parent's end of the pair is closed, however that comes about. */
static _Noreturn void become_server(int listener, int pages, const struct access *access)
{
	int code = -rights_drop_all();

	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_NAME, "lull-http");
	send(pages, &code, sizeof(code), 0);
	_exit(code ? 1 : http_serve(listener, pages, access));
}

int http_server_open(struct http_server *server, const char *address, struct access access,
		     struct error *err)
{
	autoclose int listener = -1;
	int ends[2], code = EPIPE;

	TRY(listen_at(server, address, &listener, err));
	access.is_loopback = text_starts_with(server->address, "127.") ||
			     text_starts_with(server->address, "[::1]") ||
			     text_starts_with(server->address, "[::ffff:127.");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ||
	    (server->pid = fork()) < 0)
		return fail(err, errno, "cannot start the HTTP process: %m");
	close(ends[!!server->pid]);
	if (!server->pid)
		become_server(listener, ends[1], &access);
	server->fd = ends[0];
	recv(server->fd, &code, sizeof(code), 0);
	if (code)
		return fail(err, EPERM,
			    "the HTTP process cannot give up its rights: %s; grant CAP_SETUID and "
			    "CAP_SETGID, or use --listen off",
			    strerror(code));
	return 0;
}

void http_server_close(struct http_server *server)
{
	if (server->fd < 0)
		return;
	close(server->fd);
	waitpid(server->pid, NULL, 0);
}

uint64_t http_server_cpu_ns(const struct http_server *server)
{
	clockid_t clock;
	uint64_t ns = server->fd < 0 || clock_getcpuclockid(server->pid, &clock) ?
			      0 :
			      time_read_ns(clock);

	return ns == UNKNOWN ? 0 : ns;
}

FILE *http_server_draft(const struct http_server *server)
{
	return server->fd < 0 ? NULL : fdopen(memfd_create("lull-page", MFD_CLOEXEC), "w");
}

static void tell(const struct http_server *server, int fd, const char *key_format, va_list args)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	char key[HTTP_MAX_KEY];
	struct iovec text = { key };
	struct msghdr message = { .msg_iov = &text, 1, control, fd < 0 ? 0 : sizeof(control) };
	struct cmsghdr *header = (struct cmsghdr *)control;

	vsnprintf(key, sizeof(key), key_format, args);
	text.iov_len = strlen(key);
	*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	sendmsg(server->fd, &message, MSG_DONTWAIT);
}

void http_server_publish(const struct http_server *server, FILE *draft, const char *key_format, ...)
{
	va_list args;

	va_start(args, key_format);
	if (!fflush(draft) && !ferror(draft))
		tell(server, fileno(draft), key_format, args);
	va_end(args);
	fclose(draft);
}

void http_server_withdraw(const struct http_server *server, const char *key_format, ...)
{
	va_list args;

	va_start(args, key_format);
	if (server->fd >= 0)
		tell(server, -1, key_format, args);
	va_end(args);
}
