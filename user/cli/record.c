#include "cli/flight.h"
#include "cli/viewer.h"
#include "recording/recorder.h"

struct sink {
	struct kt_recorder *recorder;
	struct cli_pilot pilot;
};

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
	struct sink *sink = viewer->sink = calloc(1, sizeof(*sink));

	if (!sink)
		return kt_no_memory(error);
	if (cli_flies(request) && !cli_pilot_init(&sink->pilot, request, &viewer->catalog, error))
		return false;
	sink->recorder = kt_recorder_create(
		&(struct kt_recorder_options){
			request->output, request->compress, request->size_limit, request->kallsyms,
			request->symfs, &request->filter, &viewer->catalog, sink->pilot.flight,
			sink->pilot.triggers.list.count ? &sink->pilot.triggers : NULL },
		error);
	return sink->recorder;
}

static bool prepare(struct cli_viewer *viewer, const struct kt_live_plan *plan,
		    struct kt_live *live, struct kt_error *error)
{
	unsigned int classes = viewer->request->filter.classes,
		     needs = kt_needs_of_classes(classes);
	struct sink *sink = viewer->sink;

	if (sink->pilot.triggers.list.count && !plan->trace)
		return kt_fail(error, "--trigger needs the tracing of kernel work, which takes "
				      "privilege; run it with sudo");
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
	return kt_recorder_prepare(sink->recorder, plan, live, error);
}

static bool begin(struct cli_viewer *viewer, uint64_t start, struct kt_error *error)
{
	struct sink *sink = viewer->sink;

	(void)error;
	kt_recorder_start(sink->recorder, start);
	if (sink->pilot.flight)
		cli_pilot_begin(&sink->pilot);
	return true;
}

static bool event(struct cli_viewer *viewer, const struct kt_event *event, struct kt_error *error)
{
	struct sink *sink = viewer->sink;

	return kt_recorder_event(sink->recorder, event, viewer->end) || kt_no_memory(error);
}

static bool tick_pilot(struct sink *sink, struct kt_error *error)
{
	return !sink->pilot.flight ||
	       cli_pilot_tick(&sink->pilot, kt_recorder_now(sink->recorder), error);
}

static bool tick(struct cli_viewer *viewer, struct kt_error *error)
{
	struct sink *sink = viewer->sink;

	return tick_pilot(sink, error) && kt_recorder_tick(sink->recorder, &viewer->enough, error);
}

static bool finish(struct cli_viewer *viewer, struct kt_error *error)
{
	const char *path = viewer->request->output;
	struct sink *sink = viewer->sink;
	struct kt_recorded recorded;

	if (!tick_pilot(sink, error) ||
	    !kt_recorder_finish(sink->recorder, &viewer->tally, &recorded, error))
		return false;
	if (sink->pilot.flight)
		cli_pilot_end(&sink->pilot);
	else
		cli_say_recorded(strcmp(path, "-") ? path : "stdout", &recorded);
	return true;
}

static void destroy(struct cli_viewer *viewer)
{
	struct sink *sink = viewer->sink;

	kt_recorder_destroy(sink->recorder);
	cli_pilot_deinit(&sink->pilot);
	free(sink);
}

static int run(struct cli_request *request)
{
	struct kt_error error;

	if (!cli_complete_flight(request, &error)) {
		cli_say("%s", error.text);
		return CLI_USAGE;
	}
	if (cli_flies(request))
		cli_catch_asking();
	return cli_run_view(request);
}

const struct cli_command cli_record = {
	.name = "record",
	.job = "edges and samples into one file, for any view to read with -i",
	.example = "sudo ktoll record -d 10 -o storm.data",
	.topic = "recordings",
	.groups = CLI_TRACE | CLI_THREADS | CLI_SAMPLER | CLI_NAMES | CLI_SYMBOLS | CLI_OUTPUT |
		  CLI_EVENTS | CLI_SAMPLED_EVENTS | CLI_RECORD,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.live = true,
	.plan = plan,
	.sink = &(const struct cli_sink){ create, prepare, begin, event, tick, finish, destroy },
	.run = run,
};
