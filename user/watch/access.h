/* Who may ask the HTTP process for what. */
#pragma once

#include "base/alloc.h"

/* In hexadecimal digits. */
#define TOKEN_LENGTH 32

struct access {
	VEC(const char *) hosts; /* that the user has named, without ports */
	bool is_loopback; /* of the address that is listened on */
	bool needs_token;
	bool has_allocations; /* else their route gives the heap */
};

/*
 * A web page can have its own name resolve to the loopback address, and then read the answers. But
 * the browser still sends that name. `header` is a request's Host, or NULL.
 */
bool access_allows_host(const struct access *access, const char *header);

/* How long it takes does not tell how much of `given` is right. That may be NULL. */
bool access_is_token(const char *token, const char *given);
