#include "support/containers.h"

#include <signal.h>
#include <string.h>

#include "base/file.h"

#define PERIOD_US 100000
#define BEGUN "the container has begun"

bool cgroups_are_v1(void)
{
	return getenv("KTOLL_CGROUP_V1");
}

void cgroup_limit(const char *cgroup, int quota)
{
	shell("mkdir -p " CGROUPS "%s && echo %d >" CGROUPS "%s/%s", cgroup,
	      quota * PERIOD_US / 100, cgroup, cgroups_are_v1() ? "cpu.cfs_quota_us" : "cpu.max");
}

uint64_t cgroup_throttled_ns(const char *cgroup)
{
	const char *key = cgroups_are_v1() ? "throttled_time " : "throttled_usec ";
	KT_AUTO_FREE char *text = kt_read_text("%s%s/cpu.stat", getenv("KTOLL_CGROUPS"), cgroup);
	const char *line = text ? strstr(text, key) : NULL;

	require(line);
	return strtoull(line + strlen(key), NULL, 10) * (cgroups_are_v1() ? 1 : KT_US);
}

static json_t *mounted(const char *type, const char *folder)
{
	return json_pack("{ss ss ss}", "destination", folder, "source", type, "type", type);
}

static json_t *borrowed(const char *folder)
{
	return json_pack("{ss ss s[ss]}", "destination", folder, "source", folder, "options",
			 "bind", "ro");
}

static void write_config(const char *bundle, const char *cgroup, int cpu, int quota,
			 const char *command)
{
	json_t *process = json_pack("{ss s[s] s[ssosss+]}", "cwd", "/", "env", "PATH=/bin", "args",
				    "taskset", "-c", json_sprintf("%d", cpu), "sh", "-c",
				    "echo " BEGUN " >&2; ", command);
	json_t *kernel = json_pack("{ss s[{ss}{ss}{ss}] s{s{siso*}}}", "cgroupsPath", cgroup,
				   "namespaces", "type", "mount", "type", "pid", "type", "cgroup",
				   "resources", "cpu", "period", PERIOD_US, "quota",
				   quota ? json_integer(quota * PERIOD_US / 100) : NULL);
	json_t *config = json_pack("{ss s{ss} s[ooooo] so so}", "ociVersion", "1.0.0", "root",
				   "path", "root", "mounts", mounted("proc", "/proc"),
				   mounted("tmpfs", "/dev"), borrowed("/bin"), borrowed("/lib"),
				   borrowed("/lib64"), "process", process, "linux", kernel);
	char path[64];

	snprintf(path, sizeof(path), "%s/config.json", bundle);
	require(!json_dump_file(config, path, 0));
}

struct container container_start(const char *cgroup, int cpu, int quota, const char *command)
{
	struct container container = { .bundle = "/tmp/bundleXXXXXX" };
	KT_AUTO_FREE char *pid = NULL;

	require(mkdtemp(container.bundle));
	write_config(container.bundle, cgroup, cpu, quota, command);
	/* No mount can be pivoted away from an initramfs. */
	container.job = job_start("cd %s && mkdir root && exec crun run --no-pivot --pid-file pid "
				  "%s",
				  container.bundle, basename(container.bundle));
	job_await(&container.job, BEGUN);
	while (!(pid = kt_read_text("%s/pid", container.bundle)))
		usleep(5000);
	container.pid = (pid_t)strtol(pid, NULL, 10);
	require(container.pid > 0);
	return container;
}

void container_end(struct container *container)
{
	if (!job_has_ended(&container->job))
		kill(container->pid, SIGKILL);
	job_end(&container->job, 0);
}
