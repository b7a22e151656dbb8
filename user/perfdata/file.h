/*
 * A perf.data to read: a file, a pipe or a directory, in either byte order, perhaps packed whole.
 *
 * Once it is open its events, formats and features are known, whichever layout brought them. A file
 * that ends early is no failure: it gives what is whole, and kt_file_cut() says where that stops.
 */
#ifndef KT_PERFDATA_FILE_H
#define KT_PERFDATA_FILE_H

#include <inttypes.h>

#include "base/intern.h"
#include "model/build_id.h"
#include "perfdata/attrs.h"
#include "perfdata/stream.h"

struct kt_feature {
	bool present;
	uint64_t offset;
	uint64_t size;
	char *bytes; /* NULL until it is read. */
};

struct kt_data {
	struct kt_records records;
	uint64_t start;
	char name[32]; /* In a directory; otherwise empty. */
};

/* From the processor's cycle counter to perf's own clock, as perf_event_mmap_page describes it. */
struct kt_cycle_clock {
	uint64_t shift;
	uint64_t mult; /* 0 if the file does not tell. */
	uint64_t zero;
};

struct kt_file {
	struct kt_patience patience;
	struct kt_cycle_clock cycle_clock;
	bool swap;
	bool is_pipe;
	bool is_packed;
	bool follows_tasks; /* It is not of whole CPUs. */
	uint64_t size; /* KT_TO_THE_END if it cannot seek. */
	uint64_t cut_at; /* Outside the data, or 0. */
	uint64_t absorbed; /* The records before this offset were taken in when it was opened. */
	KT_VEC(struct kt_data) data;
	struct kt_attrs attrs;
	struct kt_formats formats;
	struct kt_feature features[KT_FEATURES];
	struct kt_intern build_id_paths;
	KT_VEC(struct kt_build_id) build_ids; /* By path. */
	struct kt_buffer pieces; /* Of a record that simpleperf split. */
	struct kt_buffer kallsyms; /* simpleperf's copy. */
};

/* "-" is stdin. Messages name neither the file nor the reader. */
struct kt_file *kt_file_open(const char *path, const struct kt_patience *patience,
			     struct kt_error *error);
void kt_file_close(struct kt_file *file);

/* Takes in what a tool's record says of the file. */
bool kt_file_absorb(struct kt_file *file, struct kt_data *data, const char *record,
		    struct kt_error *error);

/* As kt_records_next(). */
static inline const char *kt_file_next(struct kt_file *file, struct kt_data *data,
				       struct kt_error *error)
{
	const char *record = kt_records_next(&data->records, error);

	if (record && kt_record_type(record, file->swap) >= KT_RECORD_ATTR &&
	    !kt_file_absorb(file, data, record, error)) {
		data->records.failed = true;
		return NULL;
	}
	return record;
}

/* Puts the record's offset before the error's text, and returns false. */
bool kt_file_blame(const struct kt_data *data, const char *record, struct kt_error *error);

#define KT_CUT_SHORT "the recording is cut short, and whole up to byte %" PRIu64

/* Where the file stops being whole, as far as it has been read; or 0. */
uint64_t kt_file_cut(const struct kt_file *file);

/* Empty if it is absent; bad, with errno, if it cannot be read. The bytes last as the file does. */
struct kt_cursor kt_file_feature(struct kt_file *file, unsigned int feature);
/* NULL if there is none. */
const struct kt_build_id *kt_file_build_id(const struct kt_file *file, const char *path);

#endif
