/*
 * Writes a perf.data: the file layout to a file, and the pipe layout to anything else.
 *
 * A file starts under a temporary name, so that whatever has its name stays until the writer is
 * published. Its header states no size of data until it is finished, and readers scan such a file.
 */
#ifndef KT_PERFDATA_WRITER_H
#define KT_PERFDATA_WRITER_H

#include "model/build_id.h"
#include "perfdata/formats.h"
#include "perfdata/record.h"

/* Its samples have its place in the list, from 1, as their id. */
struct kt_new_event {
	struct perf_event_attr attr;
	const char *name;
};

/* All zeros is a writer that is not open. */
struct kt_writer {
	bool open;
	bool is_pipe;
	int fd;
	const char *path;
	char *temporary; /* NULL once it is published. */
	uint64_t attrs_size;
	uint64_t data_start;
	uint64_t size;
	/* Those that a pipe's reader needs must be here before it begins. */
	struct kt_buffer features[KT_FEATURES];
};

bool kt_writer_is_stdout(const char *path);
/* It names a descriptor, or something else that is no file. */
bool kt_writer_is_pipe(const char *path);

/* "-" is stdout. The path must outlive the writer. A closed pipe gives an empty error. */
bool kt_writer_open(struct kt_writer *writer, const char *path, struct kt_error *error);
void kt_writer_deinit(struct kt_writer *writer);

bool kt_writer_begin(struct kt_writer *writer, const struct kt_new_event *events, size_t count,
		     struct kt_error *error);
/* A file that had the name becomes NAME.old. */
bool kt_writer_publish(struct kt_writer *writer, struct kt_error *error);
/* In place of that: it becomes NAME.N, with the first N above `*number` that is free. */
bool kt_writer_publish_numbered(struct kt_writer *writer, uint32_t *number, struct kt_error *error);
/* Whole records. If that fails, a file keeps none of them. */
bool kt_writer_add(struct kt_writer *writer, const struct kt_buffer *records,
		   struct kt_error *error);
bool kt_writer_finish(struct kt_writer *writer, struct kt_error *error);

/* How many more bytes leave the disk some space of its own. */
uint64_t kt_writer_room(const struct kt_writer *writer);
/* How many bytes finishing would add now. */
uint64_t kt_writer_tail(const struct kt_writer *writer);

void kt_writer_text(struct kt_writer *writer, unsigned int feature, const char *text);
void kt_writer_build_id(struct kt_writer *writer, const char *path, const struct kt_build_id *id,
			bool of_kernel);

#endif
