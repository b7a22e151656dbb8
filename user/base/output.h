/*
 * Where a file of ours goes. It starts under a temporary name, so that whatever has its name stays
 * until it is published. A pipe or a device is written in place.
 */
#ifndef KT_BASE_OUTPUT_H
#define KT_BASE_OUTPUT_H

#include <stdint.h>

#include "base/planted.h"

/* All zeros is one that is not open. */
struct kt_output {
	bool open;
	bool is_pipe;
	int fd;
	const char *path;
	char *temporary; /* NULL once it is published. */
	struct kt_path_end place; /* Its folder is open while there is a temporary name. */
};

bool kt_output_is_stdout(const char *path);
/* It names a descriptor, or something else that is no file. */
bool kt_output_is_pipe(const char *path);

/* "-" is stdout. The path must outlive the output. Only text may go to a terminal. */
bool kt_output_open(struct kt_output *output, const char *path, bool is_text,
		    struct kt_error *error);
/* Takes away a file that is not published. */
void kt_output_deinit(struct kt_output *output);

/* A file that had the name becomes NAME.old. */
bool kt_output_publish(struct kt_output *output, struct kt_error *error);
/* In place of that: it becomes NAME.N, with the first N above `*number` that is free. */
bool kt_output_publish_numbered(struct kt_output *output, uint32_t *number, struct kt_error *error);

/* How many more bytes leave the disk some space of its own. */
uint64_t kt_output_room(const struct kt_output *output);

#endif
