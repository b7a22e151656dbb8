#include "cli/cli.h"

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = KT_NEED_ALL;
	plan->sampling.kernel_frames_only = !(request->filter.classes & KT_BIT(KT_CLASS_SCHED));
	cli_plan_samples(request, plan);
}

const struct cli_command cli_summary = {
	.name = "summary",
	.job = "one page: where the time went, what was heavy or late, who paid",
	.example = "sudo ktoll summary -d 5",
	.groups = CLI_VIEW | CLI_TABLES | CLI_HISTOGRAMS | CLI_SAMPLES,
	.classes = KT_KERNEL_CLASSES,
	.samples = KT_CPU_SAMPLES,
	.shows_cgroups = true,
	.live = true,
	.sort_keys = cli_work_sort_keys,
	.sort = "self",
	.by = KT_BY_CLASS | KT_BY_WORK | KT_BY_CPU | KT_BY_THREAD | KT_BY_PROCESS | KT_BY_COMM |
	      KT_BY_CGROUP,
	.plan = plan,
	.print = kt_view_summary,
	.run = cli_run_view,
};
