/* Real containers, under crun, in a guest that has it. They see the guest's programs. */
#ifndef KT_TESTS_CONTAINERS_H
#define KT_TESTS_CONTAINERS_H

#include "support/jobs.h"

struct container {
	struct job job; /* crun, which passes on the command's output and status, and signals. */
	pid_t pid; /* The command's, as the guest sees it. */
	char bundle[32];
};

/* For shell commands: where the hierarchy with the cpu controller is mounted. */
#define CGROUPS "$KTOLL_CGROUPS"

bool cgroups_are_v1(void);
/* Makes a cgroup if need be, and gives it a quota: a percentage of a CPU, in periods of 100 ms. */
void cgroup_limit(const char *cgroup, int quota);
/* How long its own quota has held it back, by its cpu.stat. */
uint64_t cgroup_throttled_ns(const char *cgroup);

/*
 * Runs a shell command on one CPU, in a cgroup such as "/docker/ID", and returns once it has begun.
 * A quota of 0 is none.
 */
struct container container_start(const char *cgroup, int cpu, int quota, const char *command);
/* Kills it if it still runs. Its cgroup is then gone. */
void container_end(struct container *container);

#endif
