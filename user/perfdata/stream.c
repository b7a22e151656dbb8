#include "perfdata/stream.h"

#include <errno.h>
#include <inttypes.h>

#include "base/util.h"

/* Small enough to stay in the cache from the kernel's copy to its use. */
#define PIECE (128 * 1024UL)
#define TRACING_DATA_MAX (64 * 1024 * 1024)
#define TRACING_DATA_RECORD_MAX 16

void kt_records_init(struct kt_records *records, int fd, bool seekable, bool swap, uint64_t start,
		     uint64_t end)
{
	*records = (struct kt_records){
		.fd = fd, .seekable = seekable, .swap = swap, .end = end, .next_read = start
	};
}

void kt_records_deinit(struct kt_records *records)
{
	kt_buffer_free(&records->plain.buffer);
	kt_buffer_free(&records->unpacked.buffer);
	kt_buffer_free(&records->aside);
	ZSTD_freeDCtx(records->zstd);
}

static size_t left_in(const struct kt_window *window)
{
	return window->buffer.count - window->taken;
}

static uint64_t position(const struct kt_records *records)
{
	return records->next_read - left_in(&records->plain);
}

uint64_t kt_records_offset(const struct kt_records *records, const char *record)
{
	if (records->unpacking || !record)
		return position(records) - records->plain_size;
	if (record == records->aside.at)
		return records->aside_offset;
	return records->next_read -
	       (records->plain.buffer.at + records->plain.buffer.count - record);
}

static void drop_taken(struct kt_window *window)
{
	if (!window->taken)
		return;
	window->buffer.count = left_in(window);
	memmove(window->buffer.at, window->buffer.at + window->taken, window->buffer.count);
	window->taken = 0;
}

#define fail(records, error, ...) ((records)->failed = true, kt_error_set(error, __VA_ARGS__), NULL)

/* Makes the window hold that many. NULL if the data ends first, or on failure. */
static const char *peek(struct kt_records *records, size_t size, struct kt_error *error)
{
	struct kt_window *window = &records->plain;

	while (left_in(window) < size) {
		size_t wanted = MIN(PIECE, records->end - MIN(records->end, records->next_read));
		ssize_t got = 0;
		char *to;

		if (!records->keeps)
			drop_taken(window);
		to = kt_buffer_room(&window->buffer, wanted);
		if (!to)
			return fail(records, error, "out of memory");
		if (wanted && records->next_read < INT64_MAX - PIECE)
			got = records->seekable ?
				      pread(records->fd, to, wanted, (off_t)records->next_read) :
				      read(records->fd, to, wanted);
		if (got < 0 && kt_should_retry(records->patience))
			continue;
		if (got < 0)
			return fail(records, error, "cannot read byte %" PRIu64 ": %m",
				    records->next_read);
		if (!got)
			return NULL;
		window->buffer.count += got;
		records->next_read += got;
	}
	return window->buffer.at + window->taken;
}

/* The data gave out in a record that starts at `offset`, or just before one. */
static const char *stop(struct kt_records *records, uint64_t offset, bool inside,
			struct kt_error *error)
{
	if (records->failed)
		return NULL;
	if (inside && records->next_read >= records->end)
		return fail(records, error,
			    "at byte %" PRIu64 ": a record reaches past the end of the data",
			    offset);
	if (inside || records->unfinished || left_in(&records->unpacked) ||
	    (records->end != KT_TO_THE_END && records->next_read < records->end))
		records->cut_at = offset;
	return NULL;
}

static bool skip_payload(struct kt_records *records, uint64_t size, struct kt_error *error)
{
	if (records->seekable && size > left_in(&records->plain) + 1) {
		/* All but its last byte, which shows that it is whole. */
		records->next_read += MIN(size, INT64_MAX / 2) - left_in(&records->plain) - 1;
		records->plain.taken = records->plain.buffer.count = 0;
		size = 1;
	}
	while (size) {
		size_t piece;

		if (!peek(records, 1, error))
			return false;
		piece = MIN(size, left_in(&records->plain));
		records->plain.taken += piece;
		size -= piece;
	}
	return true;
}

static const char *start_unpacking(struct kt_records *records, const char *record, size_t size,
				   struct kt_error *error)
{
	struct kt_cursor body = { record + KT_RECORD_HEADER_SIZE, size - KT_RECORD_HEADER_SIZE,
				  records->swap };
	bool padded = kt_record_type(record, records->swap) == KT_RECORD_COMPRESSED2;
	struct kt_bytes packed =
		kt_cursor_bytes(&body, padded ? kt_cursor_u64(&body) : body.left, 1);

	if (body.bad)
		return fail(records, error,
			    "at byte %" PRIu64 ": compressed data is longer than its record",
			    position(records) - size);
	records->zstd = records->zstd ?: ZSTD_createDCtx();
	if (!records->zstd)
		return fail(records, error, "out of memory");
	records->packed = (ZSTD_inBuffer){ packed.at, packed.size, 0 };
	records->unpacking = true;
	return record;
}

/* Its size leaves out the bytes that follow it. */
static const char *pass_auxtrace(struct kt_records *records, const char *record, size_t size,
				 struct kt_error *error)
{
	uint64_t offset = position(records) - size;

	records->aside.count = 0;
	kt_buffer_add(&records->aside, record, size);
	if (records->aside.bad)
		return fail(records, error, "out of memory");
	records->aside_offset = offset;
	if (!skip_payload(records, kt_load(record + KT_RECORD_HEADER_SIZE, 8, records->swap),
			  error))
		return stop(records, offset, true, error);
	return records->aside.at;
}

static const char *next_plain(struct kt_records *records, struct kt_error *error)
{
	const char *record = peek(records, KT_RECORD_HEADER_SIZE, error);
	uint64_t offset = position(records);
	size_t size, after = 0;
	uint32_t type;

	if (!record)
		return stop(records, offset, left_in(&records->plain), error);
	type = kt_record_type(record, records->swap);
	size = kt_record_size(record, records->swap);
	if (size < KT_RECORD_HEADER_SIZE && records->unfinished)
		return stop(records, offset, false, error);
	if (size < KT_RECORD_HEADER_SIZE)
		return fail(records, error,
			    "at byte %" PRIu64 ": a record of %zu bytes is shorter than its header",
			    offset, size);
	if (records->keeps && (type == KT_RECORD_AUXTRACE || type == KT_RECORD_COMPRESSED ||
			       type == KT_RECORD_COMPRESSED2))
		return NULL;
	record = peek(records, size, error);
	if (record && type == KT_RECORD_TRACING_DATA && size >= 12 &&
	    size <= TRACING_DATA_RECORD_MAX) {
		after = kt_load(record + KT_RECORD_HEADER_SIZE, 4, records->swap);
		if (after > TRACING_DATA_MAX)
			return fail(records, error,
				    "at byte %" PRIu64 ": tracing data of %zu bytes is over the "
				    "limit of 64 MiB",
				    offset, after);
		record = peek(records, size + after, error);
	}
	if (!record)
		return stop(records, offset, true, error);
	records->plain.taken += size + after;
	records->plain_size = size;
	records->payload = (struct kt_bytes){ record + size, after };
	if (type == KT_RECORD_AUXTRACE && size >= KT_RECORD_HEADER_SIZE + 8)
		return pass_auxtrace(records, record, size, error);
	if (type == KT_RECORD_COMPRESSED || type == KT_RECORD_COMPRESSED2)
		return start_unpacking(records, record, size, error);
	return record;
}

/* NULL when the compressed record has given all that it can. */
static const char *next_unpacked(struct kt_records *records, struct kt_error *error)
{
	struct kt_window *window = &records->unpacked;

	for (;;) {
		ZSTD_outBuffer out;
		size_t result;

		if (left_in(window) >= KT_RECORD_HEADER_SIZE) {
			const char *record = window->buffer.at + window->taken;
			size_t size = kt_record_size(record, records->swap);

			if (size < KT_RECORD_HEADER_SIZE)
				return fail(records, error,
					    "at byte %" PRIu64 ": compressed data holds a record "
					    "of %zu bytes",
					    kt_records_offset(records, record), size);
			if (size <= left_in(window)) {
				window->taken += size;
				records->payload.size = 0;
				return record;
			}
		}
		if (records->packed.pos == records->packed.size && !records->zstd_has_more)
			return NULL;
		drop_taken(window);
		out = (ZSTD_outBuffer){ kt_buffer_room(&window->buffer, PIECE), PIECE, 0 };
		if (!out.dst)
			return fail(records, error, "out of memory");
		result = ZSTD_decompressStream(records->zstd, &out, &records->packed);
		if (ZSTD_isError(result))
			return fail(records, error,
				    "at byte %" PRIu64 ": compressed data is damaged: %s",
				    kt_records_offset(records, NULL), ZSTD_getErrorName(result));
		window->buffer.count += out.pos;
		records->zstd_has_more = out.pos == out.size;
	}
}

const char *kt_records_next_slowly(struct kt_records *records, struct kt_error *error)
{
	if (records->failed || records->cut_at)
		return NULL;
	if (records->unpacking) {
		const char *record = next_unpacked(records, error);

		if (record || records->failed)
			return record;
		records->unpacking = false;
	}
	return next_plain(records, error);
}

void kt_records_rewind(struct kt_records *records)
{
	records->keeps = false;
	records->plain.taken = 0;
	records->cut_at = 0;
}

void kt_records_seek(struct kt_records *records, uint64_t start, uint64_t end)
{
	records->next_read = start;
	records->end = end;
	records->plain.taken = records->plain.buffer.count = 0;
	records->unpacked.taken = records->unpacked.buffer.count = 0;
	records->unpacking = records->zstd_has_more = false;
	if (records->zstd)
		ZSTD_DCtx_reset(records->zstd, ZSTD_reset_session_only);
}
