/*
 * Keys and values on their way out, as JSON or as key=value text. It is for documents of millions
 * of lines, which a tree of jansson's values would make twenty times slower. Write errors stay in
 * the FILE.
 */
#ifndef KT_VIEW_EMIT_H
#define KT_VIEW_EMIT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/digits.h"
#include "base/text.h"

#define KT_JSON_SCHEMA 1
#define KT_EMIT_SIZE 65536
/* After a key or an item there is room for any one value. */
#define KT_EMIT_ROOM (KT_TEXT_MAX + 512)

struct kt_emit {
	FILE *out;
	char *at;
	bool json;
	bool first; /* Nothing has followed the last bracket. */
	bool out_of_memory;
	uint64_t flushes;
	char bytes[KT_EMIT_SIZE];
};

static inline void kt_emit_init(struct kt_emit *emit, FILE *out, bool json)
{
	emit->out = out;
	emit->at = emit->bytes;
	emit->json = json;
	emit->first = true;
	emit->out_of_memory = false;
	emit->flushes = 0;
}

/* False if memory ran out. */
static inline bool kt_emit_flush(struct kt_emit *emit)
{
	fwrite_unlocked(emit->bytes, 1, emit->at - emit->bytes, emit->out);
	emit->at = emit->bytes;
	emit->flushes++;
	return !emit->out_of_memory;
}

static inline void kt_emit_room(struct kt_emit *emit)
{
	if (emit->at > emit->bytes + KT_EMIT_SIZE - KT_EMIT_ROOM)
		kt_emit_flush(emit);
}

/* Text that needs no escapes, and is short. */
static inline void kt_emit_plain(struct kt_emit *emit, const char *text)
{
	char *at = emit->at;

	while (*text)
		*at++ = *text++;
	emit->at = at;
}

static inline void kt_emit_quote(struct kt_emit *emit)
{
	*emit->at = '"';
	emit->at += emit->json;
}

static inline void kt_emit_separator(struct kt_emit *emit, char separator)
{
	kt_emit_room(emit);
	*emit->at = separator;
	emit->at += !emit->first;
	emit->first = false;
}

static inline void kt_emit_item(struct kt_emit *emit)
{
	kt_emit_separator(emit, ',');
}

static inline void kt_emit_key(struct kt_emit *emit, const char *key)
{
	kt_emit_separator(emit, emit->json ? ',' : ' ');
	kt_emit_quote(emit);
	kt_emit_plain(emit, key);
	kt_emit_quote(emit);
	*emit->at++ = emit->json ? ':' : '=';
}

static inline void kt_emit_open(struct kt_emit *emit, char bracket)
{
	*emit->at++ = bracket;
	emit->first = true;
}

static inline void kt_emit_close(struct kt_emit *emit, char bracket)
{
	*emit->at++ = bracket;
	emit->first = false;
}

static inline void kt_emit_number(struct kt_emit *emit, uint64_t number)
{
	emit->at = kt_put_number(emit->at, number);
}

static inline void kt_emit_pair(struct kt_emit *emit, const char *key, uint64_t number)
{
	kt_emit_key(emit, key);
	kt_emit_number(emit, number);
}

static inline void kt_emit_hex(struct kt_emit *emit, uint64_t number)
{
	kt_emit_quote(emit);
	emit->at = kt_put_hex(emit->at, number);
	kt_emit_quote(emit);
}

static inline void kt_emit_flag(struct kt_emit *emit, bool flag)
{
	kt_emit_plain(emit, flag ? "true" : "false");
}

/* Untrusted text, which ends at a NUL or after `most` bytes. */
void kt_emit_text(struct kt_emit *emit, const char *text, size_t most);
/* As hex digits. */
void kt_emit_bytes(struct kt_emit *emit, const void *bytes, size_t size);

/* A line is one document. */
void kt_emit_begin_line(struct kt_emit *emit);
void kt_emit_end_line(struct kt_emit *emit);

#endif
