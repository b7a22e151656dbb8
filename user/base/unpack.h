/* Gives the contents of a file that may be packed whole, with gzip or zstd. */
#ifndef KT_BASE_UNPACK_H
#define KT_BASE_UNPACK_H

#include <sys/types.h>

#include "base/cursor.h"
#include "base/error.h"

/* Is asked whenever a signal breaks a wait for input. All zeros, like NULL, waits on. */
struct kt_patience {
	int (*gives_up)(void *context);
	void *context;
};

/* After a call that failed: whether it is to be made again. Keeps errno. */
bool kt_should_retry(const struct kt_patience *patience);

/* From the first four bytes. */
bool kt_is_packed(struct kt_bytes head);

/*
 * Copies `head` and the rest of `fd` to a nameless file in TMPDIR, unpacked, and returns that from
 * its start; or -1. It takes at most half of the free space. `*cut` is set if the packing ends
 * early.
 */
int kt_unpack(int fd, struct kt_bytes head, bool *cut, const struct kt_patience *patience,
	      struct kt_error *error);

/* As read(), but a short count means the end. */
ssize_t kt_read_fully(int fd, void *bytes, size_t size, const struct kt_patience *patience);
/* Sets errno on failure. */
bool kt_write_fully(int fd, const void *bytes, size_t size);

#endif
