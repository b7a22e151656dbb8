#include "perfdata/attrs.h"

#include <stddef.h>

#include "base/util.h"

void kt_attrs_init(struct kt_attrs *attrs, bool swap)
{
	*attrs = (struct kt_attrs){ .by_id = KT_MAP_OF(struct kt_attr *) };
	kt_codec_init(&attrs->none.codec, &(struct perf_event_attr){ 0 }, swap);
}

void kt_attrs_deinit(struct kt_attrs *attrs)
{
	kt_vec_each(attr, &attrs->all) {
		free((*attr)->name);
		free(*attr);
	}
	kt_vec_free(&attrs->all);
	kt_map_clear(&attrs->by_id);
}

/* A big-endian compiler fills each byte of the flags from its top bit. */
static void swap_attr(char *attr)
{
	static const uint8_t sizes[] = { 4, 4, 8, 8, 8, 8, 1, 1, 1, 1, 1, 1, 1, 1, 4,
					 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8 };

	for (size_t i = 0; i < KT_COUNT(sizes); i++) {
		uint64_t value = kt_load(attr, sizes[i], true), reversed = 0;

		for (int bit = 0; bit < 8; bit++)
			reversed |= (value >> bit & 1) << (7 - bit);
		attr = kt_store(attr, sizes[i] == 1 ? reversed : value, sizes[i], false);
	}
}

const char *kt_attr_name(const struct kt_attr *attr)
{
	if (attr->tracepoint)
		return attr->tracepoint->name;
	return attr->name && *attr->name ? attr->name : attr->made_name;
}

bool kt_attrs_add_id(struct kt_attrs *attrs, uint32_t number, uint64_t id)
{
	struct kt_attr **known;

	if (id == UINT64_MAX || number >= attrs->all.count)
		return true;
	known = kt_map_get(&attrs->by_id, id);
	if (known && !*known) {
		*known = attrs->all.at[number];
		(*known)->ids++;
	}
	return known;
}

bool kt_attrs_add(struct kt_attrs *attrs, struct kt_bytes bytes, struct kt_bytes ids,
		  struct kt_error *error)
{
	struct kt_cursor cursor = kt_cursor_on(ids, attrs->none.codec.swap);
	struct perf_event_attr known = { 0 };
	struct kt_attr *attr;

	if (attrs->all.count == KT_ATTRS_MAX)
		return kt_fail(error, "it has over %d events, which is the limit", KT_ATTRS_MAX);
	attr = calloc(1, sizeof(*attr));
	if (!attr || !kt_vec_push(&attrs->all, attr)) {
		free(attr);
		return kt_no_memory(error);
	}
	memcpy(&known, bytes.at, MIN(bytes.size, KT_ATTR_SIZE));
	if (cursor.swap)
		swap_attr((char *)&known);
	attr->number = attrs->all.count - 1;
	attr->stated_size = bytes.size;
	kt_codec_init(&attr->codec, &known, cursor.swap);
	kt_generic_name(&attr->codec.attr, attr->made_name);
	/* Every event of a file has its id in the same place. */
	if (!attr->number)
		attrs->none.codec = attr->codec;
	while (cursor.left >= 8)
		if (!kt_attrs_add_id(attrs, attr->number, kt_cursor_u64(&cursor)))
			return kt_no_memory(error);
	return true;
}

struct kt_attr *kt_attrs_find(struct kt_attrs *attrs, uint64_t id)
{
	struct kt_attr **known = id == UINT64_MAX ? NULL : kt_map_find(&attrs->by_id, id);

	return known ? *known : NULL;
}

const struct kt_attr *kt_attrs_of_other(struct kt_attrs *attrs, const char *record)
{
	const struct kt_codec *first = &attrs->none.codec;
	uint32_t type = kt_record_type(record, first->swap);
	size_t size = kt_record_size(record, first->swap), at = first->id_at;
	bool is_sample = type == PERF_RECORD_SAMPLE;
	const struct kt_attr *attr;
	uint64_t id;

	if (!attrs->all.count)
		return is_sample ? NULL : &attrs->none;
	if (!is_sample)
		at = type < KT_RECORD_ATTR && first->id_from_end && size > first->id_from_end ?
			     size - first->id_from_end :
			     0;
	if (!at || at + 8 > size)
		return attrs->all.at[0];
	id = kt_load(record + at, 8, first->swap);
	attr = kt_attrs_find(attrs, id);
	/* Tools write the id 0 in the records that they make up. */
	if (!attr)
		return !is_sample || !id || attrs->all.count == 1 || !attrs->by_id.count ?
			       attrs->all.at[0] :
			       NULL;
	attrs->recent[id % KT_RECENT_IDS].id = id;
	attrs->recent[id % KT_RECENT_IDS].attr = attr;
	return attr;
}
