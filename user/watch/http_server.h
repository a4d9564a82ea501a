/* The HTTP process, from the side of those that hand it pages. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "watch/access.h"

#define HTTP_MAX_KEY 512

struct http_server {
	int fd; /* -1 if nothing is served. It hangs up when the process ends. */
	int pid;
	char address[64]; /* with the port that was chosen for 0 */
};

int http_server_check_address(const char *address, struct error *err) must_check;

/* It sets access.is_loopback itself. */
int http_server_open(struct http_server *server, const char *address, struct access access,
		     struct error *err) must_check;
void http_server_close(struct http_server *server);

uint64_t http_server_cpu_ns(const struct http_server *server);

/* A file for a page, or NULL if none is wanted or can be had. */
FILE *http_server_draft(const struct http_server *server);

/* Serves the draft under a key, which is a path with its query, and closes it. Never waits. */
void http_server_publish(const struct http_server *server, FILE *draft, const char *key_format, ...)
	printf_like(3);

/* Withdraws the pages whose keys start so. */
void http_server_withdraw(const struct http_server *server, const char *key_format, ...)
	printf_like(2);
