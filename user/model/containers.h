/* Short names for the cgroups of containers, pods and units, from their paths alone. */
#ifndef KT_MODEL_CONTAINERS_H
#define KT_MODEL_CONTAINERS_H

#define KT_CGROUP_NAME_SIZE 640

/* A path of no known form is its own name. Returns `out`. */
const char *kt_container_name(const char *path, char out[KT_CGROUP_NAME_SIZE]);

#endif
