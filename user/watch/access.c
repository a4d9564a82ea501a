#include "watch/access.h"

#include <arpa/inet.h>

static bool is_loopback_name(const char *host)
{
	struct in_addr address;

	return !strcasecmp(host, "localhost") || !strcmp(host, "[::1]") ||
	       (inet_pton(AF_INET, host, &address) == 1 &&
		ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool is_address(const char *host)
{
	return *host == '[' || inet_pton(AF_INET, host, &(struct in_addr){ 0 }) == 1;
}

bool access_allows_host(const struct access *access, const char *header)
{
	autofree char *host = NULL;
	char *port;

	/* Every browser sends one. Off loopback, lull cannot know the names of its own host. */
	if (!header || (!access->is_loopback && !access->hosts.len))
		return true;
	host = xstrdup(header);
	port = strrchr(host, ':');
	if (port && !port[1 + strspn(port + 1, "0123456789")])
		*port = '\0';
	vec_for_each(allowed, &access->hosts)
		if (!strcasecmp(*allowed, host))
			return true;
	return is_loopback_name(host) || (!access->is_loopback && is_address(host));
}

bool access_is_token(const char *token, const char *given)
{
	unsigned differences = 0;

	if (!given || strlen(given) != TOKEN_LENGTH || strlen(token) != TOKEN_LENGTH)
		return false;
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		differences |= token[i] ^ given[i];
	return !differences;
}
