#include "cli/cli.h"

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = (KT_NEED_ALL & ~KT_NEED_TURNS) | KT_NEED_CAUSES;
	plan->sampling.kernel_frames_only = true;
	cli_plan_samples(request, plan);
}

const struct cli_command cli_storm = {
	.name = "storm",
	.job = "what takes too much of a CPU, why, who paid, and what to try",
	.example = "sudo ktoll storm -d 5",
	.topic = "storms",
	.groups = CLI_VIEW | CLI_HISTOGRAMS | CLI_SAMPLER | CLI_STORM,
	.classes = KT_KERNEL_CLASSES,
	.samples = KT_CPU_SAMPLES,
	.shows_storms = true,
	.live = true,
	.by = KT_BY_THREAD | KT_BY_CGROUP,
	.plan = plan,
	.print = kt_view_storm,
	.run = cli_run_view,
};
