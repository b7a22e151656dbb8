#include "base/units.h"
#include "cli/viewer.h"
#include "recording/recorder.h"

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs =
		(kt_needs_of_classes(request->filter.classes) | KT_NEED_SWITCHES | KT_NEED_TASKS) &
		~KT_NEED_TURNS;
	plan->probes.needs |= request->causes ? KT_NEED_CAUSES : 0;
	plan->probes.stream_only = plan->whole_records = true;
	cli_plan_samples(request, plan);
	plan->probes.billed_cpus = (struct kt_cpus){ 0 };
}

static bool create(struct cli_viewer *viewer, struct kt_error *error)
{
	const struct cli_request *request = viewer->request;

	viewer->sink = kt_recorder_create(
		&(struct kt_recorder_options){ request->output, request->compress,
					       request->size_limit, request->kallsyms,
					       request->symfs, &request->filter, &viewer->catalog },
		error);
	return viewer->sink;
}

static bool prepare(struct cli_viewer *viewer, const struct kt_live_plan *plan,
		    struct kt_live *live, struct kt_error *error)
{
	unsigned int classes = viewer->request->filter.classes,
		     needs = kt_needs_of_classes(classes);

	if (!(needs & KT_NEED_WAKEUPS)) {
		viewer->catalog.lacks |= KT_LACKS_WAKEUPS;
		kt_catalog_note(&viewer->catalog, "sched is not among the classes recorded, so "
						  "tasks' waits are unknown");
	}
	if (!(needs & KT_NEED_RAISES))
		kt_catalog_note(&viewer->catalog, "softirq is not among the classes recorded, so "
						  "its waits are unknown, and inline time counts "
						  "as toll");
	if (!(needs & KT_NEED_QUEUEING))
		kt_catalog_note(&viewer->catalog, "workqueue is not among the classes recorded, so "
						  "work items' waits are unknown");
	if (plan->trace && kt_filter_has_threads(&viewer->request->filter))
		kt_catalog_note(&viewer->catalog, "only some threads are sampled, so no samples "
						  "are inferred for hard IRQs");
	if (viewer->request->filter.cpus.end)
		kt_catalog_note(&viewer->catalog, "only some CPUs are sampled");
	if (plan->sampling.keep_copies)
		cli_say("the recording will hold the stacks' memory, and any secrets in it");
	return kt_recorder_prepare(viewer->sink, plan, live, error);
}

static bool begin(struct cli_viewer *viewer, uint64_t start, struct kt_error *error)
{
	(void)error;
	kt_recorder_start(viewer->sink, start);
	return true;
}

static bool event(struct cli_viewer *viewer, const struct kt_event *event, struct kt_error *error)
{
	return kt_recorder_event(viewer->sink, event, viewer->end) || kt_no_memory(error);
}

static bool tick(struct cli_viewer *viewer, struct kt_error *error)
{
	return kt_recorder_tick(viewer->sink, &viewer->enough, error);
}

static bool finish(struct cli_viewer *viewer, struct kt_error *error)
{
	const char *path = viewer->request->output;
	char duration[KT_NUMBER_MAX];
	struct kt_recorded recorded;
	struct kt_tally losses = { 0 };

	if (!kt_recorder_finish(viewer->sink, &viewer->tally, &recorded, error))
		return false;
	if (recorded.why_early)
		cli_say("stopped early: %s", recorded.why_early);
	cli_say("wrote %s of tracing to %s, in %.2f MiB",
		kt_format_duration(duration, recorded.duration_ns),
		strcmp(path, "-") ? path : "stdout", (double)recorded.bytes / 1024 / 1024);
	memcpy(losses.lost, recorded.totals.lost, sizeof(losses.lost));
	kt_print_losses(stderr, "ktoll: ", &losses);
	kt_print_marks(stderr, "ktoll: ", &recorded.totals.marks);
	return true;
}

static void destroy(struct cli_viewer *viewer)
{
	kt_recorder_destroy(viewer->sink);
}

const struct cli_command cli_record = {
	.name = "record",
	.job = "edges and samples into one file, for any view to read with -i",
	.example = "sudo ktoll record -d 10 -o storm.data",
	.groups = CLI_TRACE | CLI_THREADS | CLI_SAMPLER | CLI_NAMES | CLI_SYMBOLS | CLI_OUTPUT |
		  CLI_EVENTS | CLI_SAMPLED_EVENTS | CLI_RECORD,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.live = true,
	.plan = plan,
	.sink = &(const struct cli_sink){ create, prepare, begin, event, tick, finish, destroy },
	.run = cli_run_view,
};
