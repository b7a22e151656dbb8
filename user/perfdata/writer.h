/*
 * Writes a perf.data: the file layout to a file, and the pipe layout to anything else.
 *
 * A file's header states no size of data until it is finished, and readers scan such a file.
 */
#ifndef KT_PERFDATA_WRITER_H
#define KT_PERFDATA_WRITER_H

#include "base/output.h"
#include "model/build_id.h"
#include "perfdata/formats.h"
#include "perfdata/record.h"

/* Its samples have its place in the list, from 1, as their id. */
struct kt_new_event {
	struct perf_event_attr attr;
	const char *name;
};

/* It starts as zeros, and then its output is opened. */
struct kt_writer {
	struct kt_output output;
	uint64_t attrs_size;
	uint64_t data_start;
	uint64_t size;
	/* Those that a pipe's reader needs must be here before it begins. */
	struct kt_buffer features[KT_FEATURES];
};

void kt_writer_deinit(struct kt_writer *writer);

bool kt_writer_begin(struct kt_writer *writer, const struct kt_new_event *events, size_t count,
		     struct kt_error *error);
/* Whole records. If that fails, a file keeps none of them. A closed pipe gives an empty error. */
bool kt_writer_add(struct kt_writer *writer, const struct kt_buffer *records,
		   struct kt_error *error);
bool kt_writer_finish(struct kt_writer *writer, struct kt_error *error);

/* How many bytes finishing would add now. */
uint64_t kt_writer_tail(const struct kt_writer *writer);

void kt_writer_text(struct kt_writer *writer, unsigned int feature, const char *text);
void kt_writer_build_id(struct kt_writer *writer, const char *path, const struct kt_build_id *id,
			bool of_kernel);

#endif
