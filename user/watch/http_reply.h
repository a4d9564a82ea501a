/* The HTTP process's replies, of which some wait for an answer from the watching process. */
#pragma once

#include <event2/buffer.h>
#include <event2/http.h>

#include "base/base.h"

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403
#define TYPE_TEXT "text/plain; charset=utf-8"
#define TYPE_HTML "text/html; charset=utf-8"
#define TYPE_BYTES "application/octet-stream"
#define MAX_WAITING 8

struct reply {
	struct evhttp_request *request;
	int code;
	const char *type;
	struct evbuffer *body;
};

struct reply reply_to(struct evhttp_request *request);
void reply_say(struct reply *reply, int code, const char *text);
void reply_add_header(struct reply *reply, const char *name, const char *format, ...)
	printf_like(3);
void reply_send(struct reply *reply);

/* All zeroes has none. A request's place is its number, modulo their count. */
struct waiting {
	uint64_t next;
	struct evhttp_request *requests[MAX_WAITING];
};

/* Passes the request on, and takes it out of the reply if that works. */
void reply_later(struct reply *reply, struct waiting *waiting, int watcher);

/* Takes "NUMBER/STATUS", and the descriptor of the body. */
void reply_with_answer(struct waiting *waiting, const char *key, int fd);
