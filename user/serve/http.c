#include "serve/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

#define REQUEST_BYTES 8192
#define REQUEST_TIME (5 * KT_SECOND)
#define REPLY_TIME (60 * KT_SECOND)
#define PIECE_BYTES (32 * 1024UL)
#define HTTP_METHOD_NOT_ALLOWED 405
#define GIVE_UP (BEV_EVENT_READING | BEV_EVENT_TIMEOUT)

struct shared_sheet {
	struct kt_sheet sheet;
	uint64_t made;
	uint64_t moved; /* When a reader last took a piece. */
	uint32_t readers;
};

/* A connection carries one request. */
struct client {
	struct kt_http *http;
	struct bufferevent *stream; /* NULL while the place is free. */
	uint64_t moved;
	uint64_t deadline;
	/* While a sheet is on its way. */
	struct evhttp_request *request;
	struct shared_sheet *shared;
	size_t line;
};

struct kt_http {
	struct kt_http_source source;
	struct event_base *base;
	struct evhttp *server;
	struct kt_buffer piece;
	struct client clients[KT_HTTP_CLIENTS];
	struct shared_sheet sheets[KT_HTTP_SHEETS];
	struct shared_sheet *newest; /* Or NULL. */
};

static void end_reply(struct client *client)
{
	if (!client->request)
		return;
	evhttp_send_reply_end(client->request);
	client->request = NULL;
	client->shared->readers--;
	client->shared = NULL;
}

/*
 * evhttp tells nobody of a connection before its request is whole, nor of its end. So a client
 * holds a reference to the stream, whose callbacks evhttp takes away when it lets go.
 */
static bool has_left(const struct client *client)
{
	bufferevent_event_cb on_event;

	bufferevent_getcb(client->stream, NULL, NULL, &on_event, NULL);
	return !on_event;
}

static void drop(struct client *client)
{
	if (!client->stream)
		return;
	bufferevent_trigger_event(client->stream, GIVE_UP, 0);
	end_reply(client);
	bufferevent_decref(client->stream);
	client->stream = NULL;
}

static void tidy_up(struct kt_http *http, uint64_t now)
{
	for (struct client *client = http->clients; client < http->clients + KT_HTTP_CLIENTS;
	     client++)
		if (client->stream && (has_left(client) || now >= client->deadline))
			drop(client);
	if (http->newest && now - http->newest->made >= KT_HTTP_FRESH)
		http->newest = NULL;
	for (struct shared_sheet *shared = http->sheets; shared < http->sheets + KT_HTTP_SHEETS;
	     shared++)
		if (!shared->readers && shared != http->newest) {
			kt_sheet_clear(&shared->sheet);
			shared->moved = 0;
		}
}

/* evhttp's limits leave out a chunk's length line, and what follows the request. */
static void limit_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *stream)
{
	if (change->n_added && evbuffer_get_length(input) > 2UL * REQUEST_BYTES)
		bufferevent_trigger_event(stream, GIVE_UP, BEV_TRIG_DEFER_CALLBACKS);
}

static struct bufferevent *admit(struct event_base *base, void *context)
{
	struct bufferevent *stream = bufferevent_socket_new(base, -1, 0);
	struct kt_http *http = context;
	struct client *place = http->clients;
	uint64_t now = kt_now();

	if (!stream)
		return NULL;
	tidy_up(http, now);
	for (struct client *client = place; client < http->clients + KT_HTTP_CLIENTS; client++)
		if (place->stream && (!client->stream || client->moved < place->moved))
			place = client;
	drop(place);
	*place = (struct client){ http, stream, now, now + REQUEST_TIME };
	bufferevent_incref(stream);
	bufferevent_set_max_single_write(stream, 2 * PIECE_BYTES);
	evbuffer_add_cb(bufferevent_get_input(stream), limit_input, stream);
	return stream;
}

static struct bufferevent *stream_of(struct evhttp_request *request)
{
	return evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
}

static void say(struct evhttp_request *request, int status, const char *text)
{
	struct bufferevent *stream = stream_of(request);

	if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", text);
	evhttp_send_reply(request, status, NULL, NULL);
	/* evhttp would take a client that has shut its sending side for one that has left. */
	bufferevent_disable(stream, EV_READ);
}

static void send_piece(struct evhttp_connection *connection, void *context)
{
	struct client *client = context;
	struct kt_buffer *piece = &client->http->piece;
	struct evbuffer *output = evhttp_request_get_output_buffer(client->request);

	(void)connection;
	piece->count = 0;
	piece->bad = false;
	client->line = kt_sheet_spell(&client->shared->sheet, client->line, PIECE_BYTES, piece);
	client->moved = client->shared->moved = kt_now();
	if (!piece->count && !piece->bad)
		end_reply(client);
	else if (piece->bad || evbuffer_add(output, piece->at, piece->count))
		client->deadline = 0;
	else
		evhttp_send_reply_chunk_with_cb(client->request, output, send_piece, client);
	if (!has_left(client))
		bufferevent_disable(client->stream, EV_READ);
}

static bool make_sheet(struct kt_http *http, struct kt_error *error)
{
	struct shared_sheet *place = http->sheets;

	for (struct shared_sheet *shared = place; shared < http->sheets + KT_HTTP_SHEETS; shared++)
		if (shared->moved < place->moved)
			place = shared;
	for (struct client *client = http->clients; client < http->clients + KT_HTTP_CLIENTS;
	     client++)
		if (client->shared == place)
			drop(client);
	kt_sheet_clear(&place->sheet);
	if (!http->source.scrape(http->source.context, &place->sheet, error))
		return false;
	place->made = place->moved = kt_now();
	http->newest = place;
	return true;
}

static void send_metrics(struct client *client, struct evhttp_request *request)
{
	struct kt_http *http = client->http;
	struct kt_error error;

	client->deadline = kt_now() + REPLY_TIME;
	tidy_up(http, kt_now());
	if (!http->newest && !make_sheet(http, &error)) {
		say(request, HTTP_SERVUNAVAIL, error.text);
		return;
	}
	client->request = request;
	client->shared = http->newest;
	client->shared->readers++;
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/plain; version=0.0.4; charset=utf-8");
	evhttp_send_reply_start(request, HTTP_OK, "OK");
	send_piece(NULL, client);
}

static struct client *find_client(struct kt_http *http, struct evhttp_request *request)
{
	for (struct client *client = http->clients; client < http->clients + KT_HTTP_CLIENTS;
	     client++)
		if (client->stream == stream_of(request))
			return client;
	return NULL;
}

static void answer(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	enum evhttp_cmd_type method = evhttp_request_get_command(request);
	bool wants_metrics = !strcmp(path, "/metrics");
	struct kt_http *http = context;
	struct client *client = find_client(http, request);
	struct kt_error error;

	evhttp_add_header(headers, "Connection", "close");
	if (!client) {
		say(request, HTTP_SERVUNAVAIL, "out of memory");
	} else if (method != EVHTTP_REQ_GET && method != EVHTTP_REQ_HEAD) {
		evhttp_add_header(headers, "Allow", "GET, HEAD");
		say(request, HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served");
	} else if (wants_metrics && method == EVHTTP_REQ_GET) {
		send_metrics(client, request);
	} else if (!wants_metrics && strcmp(path, "/healthz") != 0) {
		say(request, strcmp(path, "/") ? HTTP_NOTFOUND : HTTP_OK,
		    "ktoll serves /metrics and /healthz");
	} else if (http->source.is_healthy(http->source.context, &error)) {
		say(request, HTTP_OK, "ok");
	} else {
		say(request, HTTP_SERVUNAVAIL, error.text);
	}
}

static bool start(struct kt_http *http, int fd)
{
	struct evconnlistener *listener;

	http->base = event_base_new();
	http->server = http->base ? evhttp_new(http->base) : NULL;
	if (!http->server)
		return false;
	evhttp_set_max_headers_size(http->server, REQUEST_BYTES);
	evhttp_set_max_body_size(http->server, 0);
	evhttp_set_default_content_type(http->server, "text/plain; charset=utf-8");
	evhttp_set_bevcb(http->server, admit, http);
	evhttp_set_gencb(http->server, answer, http);
	listener = evconnlistener_new(http->base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, fd);
	if (listener && evhttp_bind_listener(http->server, listener))
		return true;
	if (listener)
		evconnlistener_free(listener);
	return false;
}

struct kt_http *kt_http_create(int listener, const struct kt_http_source *source,
			       struct kt_error *error)
{
	struct kt_http *http = calloc(1, sizeof(*http));

	if (http && start(http, listener)) {
		http->source = *source;
		return http;
	}
	kt_error_set(error, "cannot start the HTTP server: %m");
	kt_http_destroy(http);
	return NULL;
}

void kt_http_destroy(struct kt_http *http)
{
	if (!http)
		return;
	tidy_up(http, UINT64_MAX);
	if (http->server)
		evhttp_free(http->server);
	if (http->base)
		event_base_free(http->base);
	kt_buffer_free(&http->piece);
	free(http);
}

bool kt_http_serve(struct kt_http *http, uint64_t ns, struct kt_error *error)
{
	struct timeval time = { ns / KT_SECOND, ns % KT_SECOND / KT_US };

	if (event_base_loopexit(http->base, &time) || event_base_dispatch(http->base) < 0)
		return kt_fail(error, "cannot wait for requests: %m");
	tidy_up(http, kt_now());
	return true;
}
