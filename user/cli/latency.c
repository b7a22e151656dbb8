#include "cli/cli.h"

static const struct cli_sort_key sort_keys[] = {
	{ "avg", "wait.mean_ns" },
	{ "max", "wait.max_ns" },
	{ "count", "wait.count" },
	{ "p99", "wait.p99_ns" },
	{ "wait", "wait.total_ns" },
	{ "name", "name" },
	{ "cpu", "cpu" },
	{ 0 },
};

const struct cli_command cli_latency = {
	.name = "latency",
	.job = "how long each waited before it ran",
	.example = "sudo ktoll latency -b -k workqueue -s max",
	.groups = CLI_VIEW | CLI_TABLES | CLI_HISTOGRAMS | CLI_TOTALS,
	.classes = KT_KERNEL_CLASSES,
	.sort_keys = sort_keys,
	.sort = "avg,max,count",
	.by = KT_BY_CLASS | KT_BY_WORK | KT_BY_CPU | KT_BY_CGROUP,
	.plan = cli_plan_classes,
	.print = kt_view_latency,
	.run = cli_run_view,
};
