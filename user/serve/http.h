/*
 * The exporter's HTTP server. Whatever clients do, they get a bounded share of its descriptors and
 * memory, for a bounded time; when room is needed, whoever has been stuck the longest goes.
 */
#ifndef KT_SERVE_HTTP_H
#define KT_SERVE_HTTP_H

#include "base/error.h"
#include "serve/sheet.h"

#define KT_HTTP_CLIENTS 128
#define KT_HTTP_SHEETS 4
/* Scrapes this close together get the same sheet. */
#define KT_HTTP_FRESH (100 * KT_MS)

/* When either fails, the client gets the error's text. */
struct kt_http_source {
	bool (*scrape)(void *context, struct kt_sheet *sheet, struct kt_error *error);
	bool (*is_healthy)(void *context, struct kt_error *error);
	void *context;
};

struct kt_http;

/* The listening socket stays the caller's. SIGPIPE must be ignored. */
struct kt_http *kt_http_create(int listener, const struct kt_http_source *source,
			       struct kt_error *error);
void kt_http_destroy(struct kt_http *http);

/* Serves for that long, and then drops the clients that are late. */
bool kt_http_serve(struct kt_http *http, uint64_t ns, struct kt_error *error);

#endif
