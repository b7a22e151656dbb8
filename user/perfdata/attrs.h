/* The events that a file holds, and the way from a record to its event. */
#ifndef KT_PERFDATA_ATTRS_H
#define KT_PERFDATA_ATTRS_H

#include "base/map.h"
#include "perfdata/formats.h"
#include "perfdata/generic.h"
#include "perfdata/record.h"

#define KT_ATTRS_MAX 16384
#define KT_RECENT_IDS 1024

struct kt_attr {
	uint32_t number;
	uint32_t stated_size;
	size_t ids;
	char *name; /* NULL if the file gives none. */
	char made_name[KT_GENERIC_NAME_MAX];
	const struct kt_tracepoint *tracepoint; /* NULL if it is none, or its format is missing. */
	struct kt_codec codec;
};

struct kt_attrs {
	KT_VEC(struct kt_attr *) all; /* They stay in place. */
	struct kt_attr none; /* For records that belong to no event. */
	struct kt_map by_id;
	struct {
		uint64_t id;
		const struct kt_attr *attr;
	} recent[KT_RECENT_IDS];
};

void kt_attrs_init(struct kt_attrs *attrs, bool swap);
void kt_attrs_deinit(struct kt_attrs *attrs);

/* Both are as the file has them. An attr of any size is read as far as it is known. */
bool kt_attrs_add(struct kt_attrs *attrs, struct kt_bytes attr, struct kt_bytes ids,
		  struct kt_error *error);
/* Fails only for lack of memory. */
bool kt_attrs_add_id(struct kt_attrs *attrs, uint32_t number, uint64_t id);
/* NULL if there is none. */
struct kt_attr *kt_attrs_find(struct kt_attrs *attrs, uint64_t id);

const char *kt_attr_name(const struct kt_attr *attr);

const struct kt_attr *kt_attrs_of_other(struct kt_attrs *attrs, const char *record);

/* NULL only for a sample of an event that the file does not list. */
static inline const struct kt_attr *kt_attrs_of(struct kt_attrs *attrs, const char *record)
{
	const struct kt_codec *first = &attrs->none.codec;

	if (kt_record_type(record, false) == PERF_RECORD_SAMPLE && first->id_at &&
	    first->id_at + 8U <= kt_record_size(record, first->swap)) {
		uint64_t id = kt_load(record + first->id_at, 8, false);

		if (id && attrs->recent[id % KT_RECENT_IDS].id == id)
			return attrs->recent[id % KT_RECENT_IDS].attr;
	}
	return kt_attrs_of_other(attrs, record);
}

#endif
