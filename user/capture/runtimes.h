/*
 * The names that people gave to containers and pods, from their runtimes' files on this host.
 * No socket is used, and no user's home. A path with no id in it costs no system call.
 */
#ifndef KT_CAPTURE_RUNTIMES_H
#define KT_CAPTURE_RUNTIMES_H

#include "base/buffer.h"
#include "model/containers.h"

/* The names in a folder, each with a slash on both sides. */
struct kt_listing {
	struct kt_buffer names;
	uint64_t changed; /* The folder's time, or 0 if it may have changed since unseen. */
};

/* All zeros is the state at the start. */
struct kt_runtimes {
	struct kt_listing pod_logs;
	struct kt_listing container_logs;
};

void kt_runtimes_deinit(struct kt_runtimes *runtimes);

/* Where no file tells, it is kt_container_name()'s. Returns `out`. */
const char *kt_runtime_name(struct kt_runtimes *runtimes, const char *path,
			    char out[KT_CGROUP_NAME_SIZE]);

#endif
