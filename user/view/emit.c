#include "view/emit.h"

#include <jansson.h>

#include "base/util.h"

static void emit_escaped(struct kt_emit *emit, const char *text, size_t length)
{
	char whole[KT_TEXT_MAX], valid[KT_TEXT_MAX];
	json_auto_t *value = NULL;

	*(char *)mempcpy(whole, text, length) = '\0';
	if (!emit->json) {
		kt_text_printable(emit->at, whole, "", SIZE_MAX);
		emit->at += strlen(emit->at);
		return;
	}
	kt_text_valid(valid, whole);
	value = json_string_nocheck(valid);
	kt_emit_flush(emit);
	emit->out_of_memory |= json_dumpf(value, emit->out, JSON_ENCODE_ANY) && !ferror(emit->out);
}

void kt_emit_text(struct kt_emit *emit, const char *text, size_t most)
{
	char *to = emit->at + emit->json;
	size_t length = 0;

	most = MIN(most, KT_TEXT_MAX - 1);
	for (; length < most && kt_is_plain(text[length]) && text[length] != '"' &&
	       text[length] != '\\';
	     length++)
		to[length] = text[length];
	if (length < most && text[length]) {
		emit_escaped(emit, text, strnlen(text, most));
		return;
	}
	if (emit->json)
		*emit->at = '"';
	emit->at = to + length;
	kt_emit_quote(emit);
}

void kt_emit_bytes(struct kt_emit *emit, const void *bytes, size_t size)
{
	kt_emit_quote(emit);
	for (size_t done = 0; done < size; done += KT_TEXT_MAX / 2) {
		kt_emit_room(emit);
		emit->at = kt_put_bytes(emit->at, (const char *)bytes + done,
					MIN(size - done, KT_TEXT_MAX / 2));
	}
	kt_emit_quote(emit);
}

void kt_emit_begin_line(struct kt_emit *emit)
{
	kt_emit_room(emit);
	emit->first = true;
	if (!emit->json)
		return;
	kt_emit_open(emit, '{');
	kt_emit_pair(emit, "schema", KT_JSON_SCHEMA);
}

void kt_emit_end_line(struct kt_emit *emit)
{
	if (emit->json)
		kt_emit_close(emit, '}');
	*emit->at++ = '\n';
}
