/* Where the exporter listens. Only an address that the user spells out is beyond loopback. */
#ifndef KT_SERVE_ADDRESS_H
#define KT_SERVE_ADDRESS_H

#include <arpa/inet.h>

#include "base/error.h"

#define KT_USUAL_PORT 9477
#define KT_ADDRESS_TEXT (INET6_ADDRSTRLEN + sizeof("[]:65535"))

union kt_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* ADDRESS:PORT, or either of the two alone. No name is looked up. */
bool kt_address_parse(union kt_address *address, const char *text, struct kt_error *error);
const char *kt_address_format(const union kt_address *address, char out[KT_ADDRESS_TEXT]);
bool kt_address_is_loopback(const union kt_address *address);

/* A listening socket that does not block, or -1. A port of 0 becomes the real one. */
int kt_address_listen(union kt_address *address, struct kt_error *error);

#endif
