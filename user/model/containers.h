/*
 * Short names for the cgroups of containers, pods and units, from their paths alone. Whoever can
 * make a cgroup chooses its path, so a name is untrusted text, and two cgroups may have the same.
 */
#ifndef KT_MODEL_CONTAINERS_H
#define KT_MODEL_CONTAINERS_H

#include <stdbool.h>

#define KT_CGROUP_NAME_SIZE 640

/* A path of no known form is its own name. A name that is too long is cut. Returns `out`. */
const char *kt_container_name(const char *path, char out[KT_CGROUP_NAME_SIZE]);

/* What an id in a path stands for. Pods are those of Kubernetes. */
enum kt_id_kind { KT_ID_POD, KT_ID_CONTAINER_IN_POD, KT_ID_CONTAINER };

/* Gives the name that people gave it, or false. `id` has only hex digits and dashes. */
typedef bool kt_id_namer(void *context, enum kt_id_kind kind, const char *id,
			 char name[KT_CGROUP_NAME_SIZE]);

/* The same, with such names in place of ids. */
const char *kt_container_name_with(const char *path, kt_id_namer *namer, void *context,
				   char out[KT_CGROUP_NAME_SIZE]);

#endif
