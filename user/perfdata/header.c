#include "perfdata/header.h"

#include <inttypes.h>

#include "base/util.h"

#define PIECES_MAX (256 * 1024 * 1024)

bool kt_file_blame(const struct kt_data *data, const char *record, struct kt_error *error)
{
	struct kt_error cause = *error;

	return kt_fail(error, "at byte %" PRIu64 "%s%s: %.400s",
		       kt_records_offset(&data->records, record), *data->name ? " of " : "",
		       data->name, cause.text);
}

static void bind_formats(struct kt_file *file, size_t from)
{
	for (size_t i = from; i < file->attrs.all.count; i++) {
		struct kt_attr *attr = file->attrs.all.at[i];

		if (attr->codec.attr.type == PERF_TYPE_TRACEPOINT && !attr->tracepoint)
			attr->tracepoint = kt_formats_find(&file->formats, attr->codec.attr.config);
	}
}

/* A file has one kernel, and so one set of formats. */
static bool take_formats(struct kt_file *file, struct kt_bytes data, struct kt_error *error)
{
	if (file->formats.all.count || !data.size)
		return true;
	if (!kt_formats_read(&file->formats, data, error))
		return false;
	bind_formats(file, 0);
	return true;
}

static void name_attr(struct kt_attr *attr, const char *name)
{
	free(attr->name);
	attr->name = strndup(name, 255);
}

static bool take_descriptions(struct kt_file *file, struct kt_cursor cursor, struct kt_error *error)
{
	uint32_t count = cursor.left ? kt_cursor_u32(&cursor) : 0,
		 attr_size = count ? kt_cursor_u32(&cursor) : 0;

	for (uint32_t i = 0; i < count && !cursor.bad; i++) {
		struct kt_attr *attr = i < file->attrs.all.count ? file->attrs.all.at[i] : NULL;
		const char *name, *ids;
		uint32_t id_count;

		kt_cursor_take(&cursor, 1, attr_size);
		id_count = kt_cursor_u32(&cursor);
		name = kt_cursor_sized_text(&cursor);
		ids = kt_cursor_take(&cursor, id_count, 8);
		if (ids && id_count)
			attr = kt_attrs_find(&file->attrs, kt_load(ids, 8, file->swap)) ?: attr;
		if (ids && attr)
			name_attr(attr, name);
	}
	return !cursor.bad || kt_fail(error, "the events' descriptions are shorter than their "
					     "contents");
}

static bool take_build_id(struct kt_file *file, const char *bytes, struct kt_error *error)
{
	struct kt_build_id *known;
	struct kt_record record;
	uint32_t number;
	uint16_t mode;

	if (!kt_record_decode(&file->attrs.none.codec, bytes, &record, error))
		return false;
	mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	number = kt_intern(&file->build_id_paths, record.body.text.at, strlen(record.body.text.at));
	known = number == KT_NONE ? NULL : kt_vec_reach(&file->build_ids, number);
	if (!known)
		return kt_no_memory(error);
	*known = kt_build_id_of(record.body.data.at, record.misc & KT_MISC_BUILD_ID_SIZE ?
							     record.body.count :
							     KT_BUILD_ID_MAX);
	return true;
}

/* They are records of that type, but for the type in their headers. */
static bool take_build_ids(struct kt_file *file, struct kt_cursor cursor, struct kt_error *error)
{
	while (cursor.left >= KT_RECORD_HEADER_SIZE) {
		size_t size = kt_record_size(cursor.at, file->swap);
		char *record = (char *)kt_cursor_take(&cursor, 1, size);

		if (!record || size < KT_RECORD_HEADER_SIZE)
			return kt_fail(error, "a build id's entry has the impossible size %zu",
				       size);
		kt_store(record, KT_RECORD_BUILD_ID, 4, file->swap);
		if (!take_build_id(file, record, error))
			return false;
	}
	return true;
}

const struct kt_build_id *kt_file_build_id(const struct kt_file *file, const char *path)
{
	uint32_t number = kt_intern_find(&file->build_id_paths, path, strlen(path));

	return number < file->build_ids.count ? &file->build_ids.at[number] : NULL;
}

bool kt_header_take_feature(struct kt_file *file, unsigned int feature, struct kt_error *error)
{
	struct kt_cursor cursor;

	if (feature != KT_FEATURE_EVENT_DESC && feature != KT_FEATURE_BUILD_ID &&
	    feature != KT_FEATURE_TRACING_DATA)
		return true;
	cursor = kt_file_feature(file, feature);
	if (cursor.bad)
		return kt_fail(error, "cannot read it: %m");
	if (feature == KT_FEATURE_EVENT_DESC)
		return take_descriptions(file, cursor, error);
	if (feature == KT_FEATURE_BUILD_ID)
		return take_build_ids(file, cursor, error);
	return take_formats(file, (struct kt_bytes){ cursor.at, cursor.left }, error);
}

static bool absorb_attr(struct kt_file *file, struct kt_cursor body, struct kt_error *error)
{
	size_t size = body.left >= 8 ? kt_load(body.at + 4, 4, file->swap) : 0;
	struct kt_bytes attr = kt_cursor_bytes(&body, 1, size ?: PERF_ATTR_SIZE_VER0);

	if (attr.size < PERF_ATTR_SIZE_VER0)
		return kt_fail(error, "an attr of %zu bytes cannot be in this record", size);
	if (!kt_attrs_add(&file->attrs, attr, (struct kt_bytes){ body.at, body.left }, error))
		return false;
	bind_formats(file, file->attrs.all.count - 1);
	return true;
}

static bool absorb_feature(struct kt_file *file, struct kt_cursor body, struct kt_error *error)
{
	uint64_t number = kt_cursor_u64(&body);
	struct kt_feature *feature = &file->features[number % KT_FEATURES];

	/* An empty one marks the end of the features. */
	if (number >= KT_FEATURES || !body.left || body.bad || feature->present)
		return true;
	*feature = (struct kt_feature){ true, .size = body.left, .bytes = malloc(body.left) };
	if (!feature->bytes)
		return kt_no_memory(error);
	memcpy(feature->bytes, body.at, body.left);
	return kt_header_take_feature(file, number, error);
}

static void absorb_update(struct kt_file *file, struct kt_cursor body)
{
	uint64_t kind = kt_cursor_u64(&body);
	struct kt_attr *attr = kt_attrs_find(&file->attrs, kt_cursor_u64(&body));
	const char *name = kt_cursor_text(&body);

	if (kind == KT_EVENT_UPDATE_NAME && attr && !body.bad)
		name_attr(attr, name);
}

/* Newer writers add the counter's base and mask, and whether the zero holds. */
static void absorb_clock(struct kt_file *file, struct kt_cursor body)
{
	struct kt_cycle_clock clock = { .shift = kt_cursor_u64(&body) };

	clock.mult = kt_cursor_u64(&body);
	clock.zero = kt_cursor_u64(&body);
	if (!body.bad && clock.shift < 64 &&
	    (!kt_cursor_take(&body, 2, 8) || kt_cursor_number(&body, 1)))
		file->cycle_clock = clock;
}

static bool absorb_ids(struct kt_file *file, struct kt_cursor body, struct kt_error *error)
{
	for (uint64_t count = kt_cursor_u64(&body); count && body.left >= 16; count--) {
		uint64_t number = kt_cursor_u64(&body);

		if (!kt_attrs_add_id(&file->attrs, MIN(number, KT_NONE), kt_cursor_u64(&body)))
			return kt_no_memory(error);
	}
	return true;
}

/* The records that simpleperf may split. */
static bool absorb_long(struct kt_file *file, uint32_t type, struct kt_cursor body,
			struct kt_error *error)
{
	struct kt_bytes bytes = kt_cursor_bytes(&body, kt_cursor_u32(&body), 1);

	if (type == KT_RECORD_TRACING_DATA || type == KT_RECORD_SIMPLEPERF_TRACING_DATA)
		return take_formats(file, bytes, error);
	if (type == KT_RECORD_SIMPLEPERF_KALLSYMS && !file->kallsyms.count)
		kt_buffer_add(&file->kallsyms, bytes.at, bytes.size);
	return !file->kallsyms.bad || kt_no_memory(error);
}

static bool absorb_pieces(struct kt_file *file, struct kt_error *error)
{
	struct kt_cursor whole = kt_cursor_on(kt_buffer_bytes(&file->pieces), file->swap);
	uint32_t type = kt_cursor_u32(&whole);

	kt_cursor_u32(&whole);
	file->pieces.count = 0;
	return absorb_long(file, type, whole, error);
}

static bool absorb(struct kt_file *file, struct kt_data *data, const char *record,
		   struct kt_error *error)
{
	uint32_t type = kt_record_type(record, file->swap);
	struct kt_cursor body = { record + KT_RECORD_HEADER_SIZE,
				  kt_record_size(record, file->swap) - KT_RECORD_HEADER_SIZE,
				  file->swap };

	switch (type) {
	case KT_RECORD_ATTR:
		return absorb_attr(file, body, error);
	case KT_RECORD_FEATURE:
		return absorb_feature(file, body, error);
	case KT_RECORD_BUILD_ID:
		return take_build_id(file, record, error);
	case KT_RECORD_TIME_CONV:
		absorb_clock(file, body);
		return true;
	case KT_RECORD_THREAD_MAP:
		file->follows_tasks = kt_cursor_u64(&body) && kt_cursor_u64(&body) < INT32_MAX;
		return true;
	case KT_RECORD_EVENT_UPDATE:
		absorb_update(file, body);
		return true;
	case KT_RECORD_SIMPLEPERF_EVENT_ID:
		return absorb_ids(file, body, error);
	case KT_RECORD_SIMPLEPERF_SPLIT:
		if (file->pieces.count > PIECES_MAX)
			return kt_fail(error, "a split record is over the limit of 256 MiB");
		kt_buffer_add(&file->pieces, body.at, body.left);
		return !file->pieces.bad || kt_no_memory(error);
	case KT_RECORD_SIMPLEPERF_SPLIT_END:
		return absorb_pieces(file, error);
	case KT_RECORD_TRACING_DATA:
		if (data->records.payload.size)
			return take_formats(file, data->records.payload, error);
		__attribute__((fallthrough));
	case KT_RECORD_SIMPLEPERF_TRACING_DATA:
	case KT_RECORD_SIMPLEPERF_KALLSYMS:
		return absorb_long(file, type, body, error);
	default:
		return true;
	}
}

bool kt_file_absorb(struct kt_file *file, struct kt_data *data, const char *record,
		    struct kt_error *error)
{
	if (data == file->data.at && kt_records_offset(&data->records, record) < file->absorbed)
		return true;
	return absorb(file, data, record, error) || kt_file_blame(data, record, error);
}
