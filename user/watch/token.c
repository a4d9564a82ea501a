#include "watch/token.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/output.h"

/* One that another user may have read or written is no secret. */
static bool read_token(const struct store *store, char *token)
{
	autoclose int fd =
		openat(store->fd, TOKEN_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_uid == geteuid() &&
	       !(st.st_mode & (S_IRWXG | S_IRWXO)) &&
	       read(fd, token, TOKEN_LENGTH) == TOKEN_LENGTH &&
	       strspn(token, "0123456789abcdef") == TOKEN_LENGTH;
}

static int write_token(const struct store *store, const char *token)
{
	autofree char *path = xasprintf("/proc/self/fd/%d/" TOKEN_FILE, store->fd);
	autooutput struct output output = { .name = path, .fd = -1 };
	struct error ignored;

	TRY(output_begin(&output, false, &ignored));
	fprintf(output.file, "%s\n", token);
	return output_finish(&output, &ignored);
}

int token_put(const struct store *store, const char *token, struct error *err)
{
	int ret = write_token(store, token);

	return ret ? fail(err, -ret,
			  "cannot keep the token in %s: %s; links last only for this run",
			  store->path, strerror(-ret)) :
		     0;
}

int token_get(const struct store *store, char token[TOKEN_LENGTH + 1], struct error *err)
{
	uint64_t words[2];

	token[TOKEN_LENGTH] = '\0';
	if (read_token(store, token))
		return 0;
	arc4random_buf(words, sizeof(words));
	snprintf(token, TOKEN_LENGTH + 1, "%016" PRIx64 "%016" PRIx64, words[0], words[1]);
	return token_put(store, token, err);
}
