#include "cli/cli.h"

static const struct cli_sort_key sort_keys[] = {
	{ "self", "period" },
	{ "total", "total_period" },
	{ "function", "function" },
	{ "work", "work" },
	{ "cpu", "cpu" },
	{ "comm", "comm" },
	{ 0 },
};

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	struct kt_error ignored;

	plan->probes.needs = KT_NEED_SWITCHES | KT_NEED_TASKS;
	plan->probes.stream = plan->sample = true;
	if (!request->argv || request->all_cpus || request->filter.cpus.end)
		return;
	/*
	 * An event that follows a process starts a new period in each child, and misses
	 * short ones.
	 */
	if (request->filter.cgroup || kt_may_trace(&ignored)) {
		request->filter.command_only = plan->only_new_processes = true;
	} else {
		plan->sampling.pid = plan->probes.command_pid;
		plan->trace = plan->probes.stream = false;
	}
}

const struct cli_command cli_profile = {
	.name = "profile",
	.job = "sampled stacks, each under the work that it landed in",
	.example = "sudo ktoll profile -d 10 --format folded --by work > stacks.txt",
	.groups = CLI_VIEW | CLI_TABLES | CLI_SAMPLES | CLI_PROFILE,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.samples = KT_ALL_SAMPLES,
	.sort_keys = sort_keys,
	.sort = "self,total",
	.by = KT_BY_WORK | KT_BY_CPU | KT_BY_COMM | KT_BY_FUNCTION | KT_BY_OBJECT,
	.plan = plan,
	.print = kt_view_profile,
	.run = cli_run_view,
};
