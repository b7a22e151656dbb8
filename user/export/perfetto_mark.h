/*
 * The packets of slices and of arrows' tails. They are nearly all of a trace, and protobuf-c takes
 * longer over them than all the rest of an export, so they are packed here.
 */
#ifndef KT_EXPORT_PERFETTO_MARK_H
#define KT_EXPORT_PERFETTO_MARK_H

#include <stdbool.h>
#include <string.h>

#include "shared/stat.h"

/* Perfetto's sequence flags, and its types of event. */
enum { KT_PERFETTO_STATE_CLEARED = 1, KT_PERFETTO_NEEDS_STATE };
enum {
	KT_PERFETTO_SLICE_BEGIN = 1,
	KT_PERFETTO_SLICE_END,
	KT_PERFETTO_INSTANT,
	KT_PERFETTO_COUNTER
};
/* Our ids of annotations' names. */
enum { KT_PERFETTO_WAIT_NS = 1, KT_PERFETTO_TID, KT_PERFETTO_WORK };

/* A 0 is left out, but for the wait. Only a beginning has the three that follow the arrow. */
struct kt_perfetto_mark {
	uint64_t time;
	uint32_t type;
	uint32_t name;
	uint64_t arrow; /* A beginning ends it, and an instant starts it. */
	uint32_t category;
	uint32_t tid;
	uint64_t wait_ns;
	uint64_t track;
};

enum kt_wire { KT_WIRE_NUMBER, KT_WIRE_FIXED, KT_WIRE_MESSAGE };

KT_INLINE uint8_t *kt_wire_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at = value;
	return at + 1;
}

KT_INLINE uint8_t *kt_wire_number(uint8_t *at, uint32_t field, uint64_t value)
{
	return kt_wire_varint(kt_wire_varint(at, field << 3 | KT_WIRE_NUMBER), value);
}

/* Returns the start of a message of under 128 bytes, which kt_wire_close() takes with its end. */
KT_INLINE uint8_t *kt_wire_open(uint8_t *at, uint32_t field)
{
	return kt_wire_varint(at, field << 3 | KT_WIRE_MESSAGE) + 1;
}

KT_INLINE uint8_t *kt_wire_close(uint8_t *start, uint8_t *end)
{
	start[-1] = end - start;
	return end;
}

KT_INLINE uint8_t *kt_perfetto_annotate(uint8_t *at, uint32_t name, uint64_t value)
{
	enum { DEBUG_ANNOTATIONS = 4, NAME_IID = 1, UINT_VALUE = 3 };

	at = kt_wire_open(at, DEBUG_ANNOTATIONS);
	return kt_wire_close(at,
			     kt_wire_number(kt_wire_number(at, NAME_IID, name), UINT_VALUE, value));
}

/* Returns the end. */
KT_INLINE uint8_t *kt_perfetto_pack(uint8_t *at, const struct kt_perfetto_mark *mark)
{
	enum { PACKET = 1, TIMESTAMP = 8, SEQUENCE_ID = 10, TRACK_EVENT, SEQUENCE_FLAGS = 13 };
	enum {
		CATEGORY_IIDS = 3,
		TYPE = 9,
		NAME_IID,
		TRACK_UUID,
		FLOW_IDS = 47,
		TERMINATING_FLOW_IDS
	};
	bool begins = mark->type == KT_PERFETTO_SLICE_BEGIN;
	uint8_t *packet = kt_wire_open(at, PACKET), *event;

	at = kt_wire_number(kt_wire_number(packet, TIMESTAMP, mark->time), SEQUENCE_ID, 1);
	event = kt_wire_open(kt_wire_number(at, SEQUENCE_FLAGS, KT_PERFETTO_NEEDS_STATE),
			     TRACK_EVENT);
	at = kt_wire_number(kt_wire_number(event, TYPE, mark->type), TRACK_UUID, mark->track);
	if (mark->name)
		at = kt_wire_number(at, NAME_IID, mark->name);
	if (mark->arrow)
		at = mempcpy(kt_wire_varint(at, (begins ? TERMINATING_FLOW_IDS : FLOW_IDS) << 3 |
							KT_WIRE_FIXED),
			     &mark->arrow, sizeof(mark->arrow));
	if (begins)
		at = kt_wire_number(at, CATEGORY_IIDS, mark->category);
	if (mark->tid)
		at = kt_perfetto_annotate(at, KT_PERFETTO_TID, mark->tid);
	if (begins && mark->wait_ns != KT_UNKNOWN)
		at = kt_perfetto_annotate(at, KT_PERFETTO_WAIT_NS, mark->wait_ns);
	return kt_wire_close(packet, kt_wire_close(event, at));
}

#endif
