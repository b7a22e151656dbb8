#include "model/containers.h"

#include <stdio.h>

const char *kt_container_name(const char *path, char out[KT_CGROUP_NAME_SIZE])
{
	snprintf(out, KT_CGROUP_NAME_SIZE, "%s", path);
	return out;
}
