#include "capture/runtimes.h"

const char *kt_runtime_name(const char *path, char out[KT_CGROUP_NAME_SIZE])
{
	return kt_container_name(path, out);
}
