#include "capture/meter.h"
#include "capture/procfs.h"
#include "cli/viewer.h"
#include "view/counts.h"

#define USUAL_EVENTS                                                                           \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
	"branch-misses"
#define NAMES_RING_BYTES (128 * 1024UL)

struct counting {
	struct kt_meter meter;
	struct kt_specs usual;
	struct kt_ids everyone;
	struct kt_filter payers; /* The very threads that are counted. */
	struct kt_tasks tasks;
	struct kt_map comms; /* By tid. Unlike the tasks, it forgets none. */
};

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	struct kt_error ignored;

	plan->trace = !request->untraced && kt_may_trace(&ignored);
	plan->probes.needs = kt_needs_of_classes(KT_BIT(KT_CLASS_SCHED)) & ~KT_NEED_TURNS;
	if (!request->filter.cgroup)
		cli_follow_tasks(request, plan, cli_is_about_command(request));
	plan->sample = request->page.by & KT_BY_THREAD || (plan->trace && cli_has_ids(request));
	plan->sampling = (struct kt_sampler_plan){ .only_names = true,
						   .ring_bytes = NAMES_RING_BYTES,
						   .targets = plan->sampling.targets };
}

static bool create(struct cli_viewer *viewer, struct kt_error *error)
{
	struct counting *counting = calloc(1, sizeof(*counting));

	viewer->sink = counting;
	if (!counting)
		return kt_no_memory(error);
	kt_tasks_init(&counting->tasks);
	counting->comms = KT_MAP_OF(const char *);
	return kt_specs_parse(&counting->usual, USUAL_EVENTS, error);
}

static bool choose_payers(struct counting *counting, const struct cli_request *request,
			  const struct kt_targets *targets)
{
	KT_CLEANUP(kt_task_list_deinit) struct kt_task_list tasks = { 0 };

	counting->payers =
		(struct kt_filter){ .cgroup = request->filter.cgroup,
				    .command_only = targets->command && !targets->no_inherit };
	if (counting->payers.command_only || !kt_targets_are_tasks(targets))
		return true;
	if (!kt_targets_list(targets, &tasks))
		return false;
	kt_vec_each(tid, &tasks.tids)
		if (!kt_vec_push(&counting->payers.tids.list, *tid))
			return false;
	return true;
}

static bool prepare(struct cli_viewer *viewer, const struct kt_live_plan *live_plan,
		    struct kt_live *live, struct kt_error *error)
{
	const struct cli_request *request = viewer->request;
	struct counting *counting = viewer->sink;
	struct kt_meter_plan plan = { request->events ? &request->specs : &counting->usual,
				      !request->events,
				      live_plan->sampling.targets,
				      request->filter.cgroup,
				      request->filter.cpus,
				      request->page.by & KT_BY_CPU,
				      request->page.by & KT_BY_THREAD,
				      request->sampling.paused };

	(void)live;
	viewer->result.filter = &counting->payers;
	if (!choose_payers(counting, request, &plan.targets))
		return kt_no_memory(error);
	if (plan.per_thread && !kt_targets_are_tasks(&plan.targets)) {
		if (!kt_procfs_find(NULL, &counting->everyone))
			return kt_no_memory(error);
		plan.targets.pids = &counting->everyone;
	}
	return kt_meter_open(&counting->meter, &plan, &viewer->catalog, error);
}

static void set_paused(struct cli_viewer *viewer, bool paused)
{
	kt_meter_pause(&((struct counting *)viewer->sink)->meter, paused);
}

static bool begin(struct cli_viewer *viewer, uint64_t start, struct kt_error *error)
{
	const struct kt_meter_plan *plan = &((struct counting *)viewer->sink)->meter.plan;

	(void)start, (void)error;
	if (!plan->targets.command || plan->paused)
		set_paused(viewer, plan->paused);
	return true;
}

static bool event(struct cli_viewer *viewer, const struct kt_event *event, struct kt_error *error)
{
	struct counting *counting = viewer->sink;
	const char **comm;

	if (!kt_tasks_apply(&counting->tasks, event) ||
	    (event->type == KT_EVENT_FORK && counting->payers.tids.list.count &&
	     !counting->meter.plan.targets.no_inherit &&
	     !kt_vec_push(&counting->payers.tids.list, event->task->tid)))
		return kt_no_memory(error);
	if (event->type != KT_EVENT_COMM && event->type != KT_EVENT_FORK)
		return true;
	comm = kt_map_get(&counting->comms, event->task->tid);
	return (comm && (*comm = kt_intern_text(&viewer->catalog.texts,
						kt_tasks_comm(&counting->tasks, event->task->tid) ?:
							KT_UNNAMED))) ||
	       kt_no_memory(error);
}

static bool tick(struct cli_viewer *viewer, struct kt_error *error)
{
	return kt_meter_drain(&((struct counting *)viewer->sink)->meter) || kt_no_memory(error);
}

static bool cut(struct cli_viewer *viewer, struct kt_error *error)
{
	return kt_meter_read(&((struct counting *)viewer->sink)->meter) || kt_no_memory(error);
}

static bool finish(struct cli_viewer *viewer, struct kt_error *error)
{
	const struct cli_request *request = viewer->request;
	struct counting *counting = viewer->sink;
	struct kt_readings *readings = &counting->meter.readings;

	kt_vec_each(reading, &readings->list) {
		const char **comm = kt_map_find(&counting->comms, reading->tid);

		reading->comm = comm ? *comm : NULL;
	}
	viewer->tally.lost[KT_LOSS_SAMPLE_RING_FULL] += counting->meter.lost;
	if (!kt_view_counts(&request->page, &viewer->result, readings, !request->unscaled))
		return kt_no_memory(error);
	readings->list.count = readings->paused_ns = counting->meter.lost = 0;
	return cli_viewer_flush(viewer, error);
}

static void destroy(struct cli_viewer *viewer)
{
	struct counting *counting = viewer->sink;

	kt_meter_deinit(&counting->meter);
	kt_specs_deinit(&counting->usual);
	kt_vec_free(&counting->everyone.list);
	kt_vec_free(&counting->payers.tids.list);
	kt_tasks_deinit(&counting->tasks);
	kt_map_clear(&counting->comms);
	free(counting);
}

static const char *find_conflict(const struct cli_request *request)
{
	bool per_thread = request->page.by & KT_BY_THREAD;

	if (request->filter.cgroup &&
	    (per_thread || cli_has_ids(request) || request->filter.command_only))
		return "a cgroup is counted as a whole; leave out --cgroup, or the options for "
		       "tasks and threads";
	if (per_thread && cli_is_about_command(request) &&
	    (request->interval_ns || request->page.by & KT_BY_CPU))
		return "a command's threads are told apart only as they end, and on all CPUs; "
		       "start it first, and give -p";
	return NULL;
}

static int run(struct cli_request *request)
{
	const char *conflict = find_conflict(request);

	if (!conflict)
		return cli_run_view(request);
	cli_say("%s", conflict);
	return CLI_USAGE;
}

const struct cli_command cli_stat = {
	.name = "stat",
	.job = "counts of events, and the toll that a command paid",
	.example = "sudo ktoll stat -e task-clock,faults,sched:sched_switch -- make",
	.topic = "events",
	.groups = CLI_TRACE | CLI_THREADS | CLI_EVENTS | CLI_STAT | CLI_JSON,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.live = true,
	.by = KT_BY_CPU | KT_BY_THREAD,
	.plan = plan,
	.sink = &(const struct cli_sink){ create, prepare, begin, event, tick, finish, destroy, cut,
					  set_paused },
	.run = run,
};
