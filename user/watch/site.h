/* The HTTP process, from the side of those that hand it pages. */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define SITE_MAX_KEY 256

struct site {
	int fd; /* -1 if nothing is served. It hangs up when the process ends. */
	int pid;
	char address[64]; /* with the port that was chosen for 0 */
};

int site_check_address(const char *address, struct error *err) must_check;
int site_open(struct site *site, const char *address, struct error *err) must_check;
void site_close(struct site *site);

uint64_t site_cpu_ns(const struct site *site);

/* A file for a page, or NULL if none is wanted or can be had. */
FILE *site_draft(const struct site *site);

/* Serves the draft under a key, which is a path with its query, and closes it. Never waits. */
void site_publish(const struct site *site, FILE *draft, const char *key_format, ...) printf_like(3);

/* Withdraws the pages whose keys start so. */
void site_withdraw(const struct site *site, const char *key_format, ...) printf_like(2);
