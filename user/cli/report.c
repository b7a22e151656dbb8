#include "cli/cli.h"

const struct cli_sort_key cli_work_sort_keys[] = {
	{ "self", "self_ns" },	  { "runtime", "wall_ns" },
	{ "max", "max_wall_ns" }, { "count", "count" },
	{ "avg", "mean_ns" },	  { "p99", "p99_ns" },
	{ "name", "name" },	  { "wait", "wait.total_ns" },
	{ "cpu", "cpu" },	  { 0 },
};

void cli_plan_classes(struct cli_request *request, struct kt_live_plan *plan)
{
	/*
	 * Kernel work belongs to no task, so all that these filters can narrow is the
	 * tasks' rows.
	 */
	if (kt_filter_has_threads(&request->filter) && !request->filter.cgroup &&
	    !(request->filter.classes & KT_BIT(KT_CLASS_SCHED)))
		cli_say("note: kernel work is shown for the whole host; add -k sched for the tasks "
			"that you named");
	plan->probes.needs = kt_needs_of_classes(request->filter.classes) & ~KT_NEED_BLAME;
	if (kt_is_about_cgroups(&request->page, &request->filter))
		plan->probes.needs |= kt_needs_of_classes(KT_BIT(KT_CLASS_SCHED));
}

const struct cli_command cli_report = {
	.name = "report",
	.job = "how long each interrupt, softirq and work item ran",
	.example = "sudo ktoll report -d 5 -k irq,softirq --histogram",
	.groups = CLI_VIEW | CLI_TABLES | CLI_HISTOGRAMS | CLI_TOTALS,
	.classes = KT_KERNEL_CLASSES,
	.sort_keys = cli_work_sort_keys,
	.sort = "self",
	.by = KT_BY_CLASS | KT_BY_WORK | KT_BY_CPU | KT_BY_CGROUP,
	.plan = cli_plan_classes,
	.print = kt_view_report,
	.run = cli_run_view,
};
