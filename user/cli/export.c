#include "cli/viewer.h"
#include "export/perf.h"

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = kt_needs_of_classes(request->filter.classes) | KT_NEED_SWITCHES |
			     KT_NEED_TASKS;
	plan->probes.stream = true;
}

static bool create(struct cli_viewer *viewer, struct kt_error *error)
{
	viewer->sink = kt_perf_export_create(viewer->request->output, &viewer->catalog,
					     &viewer->request->filter, error);
	return viewer->sink;
}

static bool begin(struct cli_viewer *viewer, uint64_t start, struct kt_error *error)
{
	return kt_perf_export_begin(viewer->sink, start, error);
}

static bool event(struct cli_viewer *viewer, const struct kt_event *event, struct kt_error *error)
{
	return kt_perf_export_event(viewer->sink, event, error);
}

static bool finish(struct cli_viewer *viewer, struct kt_error *error)
{
	kt_print_losses(stderr, "ktoll: ", &viewer->tally);
	return kt_perf_export_finish(viewer->sink, viewer->tally.lost[KT_LOSS_RING_FULL], error);
}

static void destroy(struct cli_viewer *viewer)
{
	kt_perf_export_destroy(viewer->sink);
}

static int run(struct cli_request *request)
{
	if (request->exports && request->output)
		return cli_run_view(request);
	cli_say("%s", request->exports ? "name the file to write with -o FILE, or stdout with -o "
					 "-" :
					 "name the format with --format perf");
	return CLI_USAGE;
}

const struct cli_command cli_export = {
	.name = "export",
	.job = "the edges as tracepoints, for perf kwork and perf sched",
	.example = "ktoll export --format perf -i storm.data -o kwork.data",
	.groups = CLI_TRACE | CLI_INPUT | CLI_WINDOW | CLI_NAMES | CLI_OUTPUT | CLI_EXPORT,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.plan = plan,
	.sink = &(const struct cli_sink){ create, .begin = begin, event, .finish = finish,
					  destroy },
	.run = run,
};
