/* The secret that the pages take. It is kept in the store, so that links outlast a restart. */
#pragma once

#include "watch/access.h"
#include "watch/store.h"

#define TOKEN_FILE "token"

/* Gives the stored one, or else makes one. After a failure to store that, it is still of use. */
int token_get(const struct store *store, char token[TOKEN_LENGTH + 1],
	      struct error *err) must_check;
int token_put(const struct store *store, const char *token, struct error *err) must_check;
