#include "cli/cli.h"

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs =
		(kt_needs_of_classes(request->filter.classes) | KT_NEED_SWITCHES | KT_NEED_TASKS) &
		~KT_NEED_BLAME;
	plan->probes.stream = plan->probes.no_threads = true;
	plan->sample = request->call_chains;
	plan->sampling.kernel_frames_only = true;
}

const struct cli_command cli_timehist = {
	.name = "timehist",
	.job = "a line for each run, as it ends",
	.example = "sudo ktoll timehist -b --min 500us -g",
	.groups = CLI_VIEW | CLI_SAMPLES | CLI_SPANS,
	.classes = KT_KERNEL_CLASSES,
	.samples = KT_SPAN_SAMPLES,
	.by = KT_BY_CGROUP,
	.plan = plan,
	.run = cli_run_view,
};
