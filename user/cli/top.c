#include "cli/cli.h"

static const struct cli_sort_key sort_keys[] = {
	{ "rate", "self_ns" },	   { "runtime", "self_ns" },
	{ "self", "self_ns" },	   { "toll", "toll_ns" },
	{ "wait", "wait_ns" },	   { "max", "max_wait_ns" },
	{ "inline", "inline_ns" }, { "behind", "behind_ns" },
	{ "tid", "tid" },	   { 0 },
};

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	(void)request;
	plan->probes.needs = kt_needs_of_classes(KT_BIT(KT_CLASS_SCHED)) & ~KT_NEED_TURNS;
}

const struct cli_command cli_top = {
	.name = "top",
	.job = "each CPU's time, and what tasks and cgroups used and paid",
	.example = "sudo ktoll top --interval 2 -s toll --by cgroup",
	.groups = CLI_VIEW | CLI_TABLES | CLI_HISTOGRAMS,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.vital = KT_BIT(KT_CLASS_SCHED),
	.shows_cgroups = true,
	.live = true,
	.sort_keys = sort_keys,
	.sort = "rate",
	.by = KT_BY_THREAD | KT_BY_PROCESS | KT_BY_COMM | KT_BY_CGROUP,
	.plan = plan,
	.print = kt_view_top,
	.run = cli_run_view,
};
