/*
 * The records of one data section, in the order in which they were written. A compressed record is
 * followed by those that it completes. Nothing is mapped, so a file that shrinks does no harm.
 */
#ifndef KT_PERFDATA_STREAM_H
#define KT_PERFDATA_STREAM_H

#include <zstd.h>

#include "base/unpack.h"
#include "perfdata/record.h"

#define KT_TO_THE_END UINT64_MAX

struct kt_window {
	struct kt_buffer buffer;
	size_t taken;
};

struct kt_records {
	int fd; /* Not its own. */
	const struct kt_patience *patience; /* May be NULL. */
	bool seekable;
	bool swap;
	bool unfinished; /* No size was written, so the data ends where it stops making sense. */
	bool keeps; /* What was taken stays in the window, for kt_records_rewind(). */
	uint64_t end;
	uint64_t next_read;
	struct kt_buffer aside; /* A copy of a record whose payload was skipped. */
	uint64_t aside_offset;
	struct kt_window plain;
	struct kt_window unpacked;
	bool unpacking;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer packed;
	bool zstd_has_more;
	size_t plain_size; /* Of the last plain record. */
	struct kt_bytes payload; /* The tracing data that followed the last record. */
	uint64_t cut_at; /* Where the data stops being whole, or 0. */
	bool failed;
};

/* A stream that cannot seek must be at `start`. */
void kt_records_init(struct kt_records *records, int fd, bool seekable, bool swap, uint64_t start,
		     uint64_t end);
void kt_records_deinit(struct kt_records *records);

/* The bytes that come next. A caller may take whole samples from it by itself. */
static inline struct kt_window *kt_records_window(struct kt_records *records)
{
	return records->unpacking ? &records->unpacked : &records->plain;
}

const char *kt_records_next_slowly(struct kt_records *records, struct kt_error *error);

/*
 * The next record, lent until the next call; or NULL at the end, and with `failed` set
 * on failure.
 */
static inline const char *kt_records_next(struct kt_records *records, struct kt_error *error)
{
	struct kt_window *window = kt_records_window(records);
	size_t left = window->buffer.count - window->taken;

	if (left >= KT_RECORD_HEADER_SIZE) {
		const char *record = window->buffer.at + window->taken;
		size_t size = kt_record_size(record, records->swap);

		if (size <= left && size >= KT_RECORD_HEADER_SIZE &&
		    kt_record_type(record, records->swap) < KT_RECORD_ATTR) {
			window->taken += size;
			return record;
		}
	}
	return kt_records_next_slowly(records, error);
}

/* The offset in the file of the last record, or of the compressed one that completed it. With NULL,
 * one near it. */
uint64_t kt_records_offset(const struct kt_records *records, const char *record);

/* Goes back to the first record, and stops keeping. */
void kt_records_rewind(struct kt_records *records);
/* Goes on from an offset at which a record, and a frame of any compressed ones, starts. */
void kt_records_seek(struct kt_records *records, uint64_t start, uint64_t end);

#endif
