/* What a page shows along time, in bounded memory: slices, loads, latencies and samples. */
#ifndef KT_EXPORT_TIMELINE_H
#define KT_EXPORT_TIMELINE_H

#include "view/emit.h"
#include "view/page.h"

struct kt_timeline;

/* All of these fail only for lack of memory. */
struct kt_timeline *kt_timeline_create(const struct kt_result *result, uint64_t start);
void kt_timeline_destroy(struct kt_timeline *timeline);

bool kt_timeline_event(struct kt_timeline *timeline, const struct kt_replay *replay,
		       const struct kt_event *event);
bool kt_timeline_span(struct kt_timeline *timeline, const struct kt_span *span);
bool kt_timeline_count(struct kt_timeline *timeline, const struct kt_counted *counted);

/* Adds its members to the open object. page/data.js says what they mean. */
bool kt_timeline_emit(struct kt_timeline *timeline, struct kt_emit *emit);

/* An element of the open array. */
static inline void kt_emit_element(struct kt_emit *emit, uint64_t number)
{
	kt_emit_item(emit);
	kt_emit_number(emit, number);
}

static inline void kt_emit_array(struct kt_emit *emit, const char *key)
{
	kt_emit_key(emit, key);
	kt_emit_open(emit, '[');
}

/* An element that is a name, as a terminal would get it. NULL is null. */
static inline void kt_emit_name(struct kt_emit *emit, const char *name)
{
	char printable[KT_TEXT_MAX];

	kt_emit_item(emit);
	if (!name)
		return kt_emit_plain(emit, "null");
	kt_text_printable(printable, name, "", SIZE_MAX);
	kt_emit_text(emit, printable, SIZE_MAX);
}

#endif
