#include "serve/address.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/util.h"

#define DIGITS "0123456789"
#define BACKLOG 1024
/* Without it, the kernel holds megabytes for each client that does not read. */
#define UNSENT_BYTES (128 * 1024)

static bool parse_host(union kt_address *address, const char *host, uint16_t port)
{
	*address = (union kt_address){ .v4 = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } } };
	if (!*host || !strcmp(host, "localhost") || inet_pton(AF_INET, host, &address->v4.sin_addr))
		return true;
	address->v6 = (struct sockaddr_in6){ AF_INET6, htons(port) };
	return inet_pton(AF_INET6, host, &address->v6.sin6_addr);
}

bool kt_address_parse(union kt_address *address, const char *text, struct kt_error *error)
{
	KT_AUTO_FREE char *copy = strdup(text);
	char *host = copy, *port = copy;
	unsigned long number = KT_USUAL_PORT;

	if (!copy)
		return kt_no_memory(error);
	if (*text == '[') {
		port++;
		host = strsep(&port, "]");
		if (!port || (*port && *port != ':'))
			return kt_fail(error, "'%.100s' is not [ADDRESS]:PORT, such as [::1]:%d",
				       text, KT_USUAL_PORT);
		port = *port ? port + 1 : NULL;
	} else if (strchr(text, ':') != strrchr(text, ':')) {
		return kt_fail(error,
			       "'%.100s' has several colons; give ADDRESS:PORT, with an IPv6 "
			       "address in brackets, such as [::1]:%d",
			       text, KT_USUAL_PORT);
	} else if (text[strspn(text, DIGITS)]) {
		strsep(&port, ":");
	} else {
		host = strchr(copy, '\0');
	}
	if (port && (!*port || port[strspn(port, DIGITS)] ||
		     (number = strtoul(port, NULL, 10)) > UINT16_MAX))
		return kt_fail(error, "'%.100s' is no port; give a number up to 65535", port);
	return parse_host(address, host, number) || kt_fail(error,
							    "'%.100s' is no IP address; give one "
							    "of this host's, localhost, or 0.0.0.0 "
							    "for all",
							    host);
}

const char *kt_address_format(const union kt_address *address, char out[KT_ADDRESS_TEXT])
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET)
		snprintf(out, KT_ADDRESS_TEXT, "%s:%hu",
			 inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host)),
			 ntohs(address->v4.sin_port));
	else
		snprintf(out, KT_ADDRESS_TEXT, "[%s]:%hu",
			 inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host)),
			 ntohs(address->v6.sin6_port));
	return out;
}

bool kt_address_is_loopback(const union kt_address *address)
{
	return address->any.sa_family == AF_INET ?
		       ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET :
		       IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static const char *advice(int cause)
{
	switch (cause) {
	case EADDRINUSE:
		return "; stop what listens there, which ss -ltnp names, or give --listen another "
		       "port";
	case EADDRNOTAVAIL:
	case EAFNOSUPPORT:
		return "; give --listen an address that this host has, which ip addr lists";
	case EACCES:
		return "; a port below 1024 takes CAP_NET_BIND_SERVICE";
	default:
		return "";
	}
}

int kt_address_listen(union kt_address *address, struct kt_error *error)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(*address);
	char text[KT_ADDRESS_TEXT];

	kt_address_format(address, text);
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_BYTES }, sizeof(int)) &&
	    !bind(fd, &address->any, size) && !listen(fd, BACKLOG) &&
	    !getsockname(fd, &address->any, &size))
		return fd;
	kt_error_set(error, "cannot listen on %s: %m%s", text, advice(errno));
	kt_close_at(&fd);
	return -1;
}
