/*
 * The names that people gave to containers and pods, from their runtimes' files on this host.
 * No socket is used, and no user's home. A path with no id in it costs no system call.
 */
#ifndef KT_CAPTURE_RUNTIMES_H
#define KT_CAPTURE_RUNTIMES_H

#include "model/containers.h"

/* Where no file tells, it is kt_container_name()'s. Returns `out`. */
const char *kt_runtime_name(const char *path, char out[KT_CGROUP_NAME_SIZE]);

#endif
