/*
 * In a folder that anyone may write to, a link or a FIFO of another user's may be a trap: it would
 * have root read or write where that user chose. The kernel refuses these only if sysctls say so.
 * Each part of a path is opened before it is judged, so none can be swapped in between.
 */
#ifndef KT_BASE_PLANTED_H
#define KT_BASE_PLANTED_H

#include <limits.h>

#include "base/error.h"

struct kt_path_end {
	int folder; /* For openat() and its like. */
	char name[NAME_MAX + 1];
};

/* These fail if any part of the path is such a thing. Errors set errno, and are the bare cause. */

/* The last part need not exist, and is not followed. The caller closes the folder. */
bool kt_find_unplanted(struct kt_path_end *place, const char *path, struct kt_error *error);
/* As open(). */
int kt_open_unplanted(const char *path, int flags, struct kt_error *error);

#endif
