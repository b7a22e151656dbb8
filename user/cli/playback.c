/* Runs a view on a recording: fits the request to what it holds, and cuts at the right times. */
#include <signal.h>

#include "base/digits.h"
#include "base/units.h"
#include "cli/viewer.h"

/* A longer stretch with no event is one page. */
#define EMPTY_PAGES_MAX 1000
#define READS_A_FLUSH 1024

struct playback {
	struct cli_request *request;
	struct cli_viewer viewer;
	struct kt_recording *recording;
	bool begun;
	bool before_window;
	bool stopped;
	bool is_streamed;
	bool is_baseline; /* It is kept for another view, and has no page. */
	bool is_of_input; /* The error is about the recording. */
	uint64_t stop;
	uint64_t boundary; /* An event after this makes something due. */
	uint64_t uncut_events;
};

static bool refuse_lack(struct playback *playback, unsigned int classes, struct kt_error *error)
{
	const char *command = playback->request->command->name;
	char missing[256];

	kt_recording_missing(playback->recording, classes, missing, sizeof(missing));
	return kt_fail(error,
		       "it lacks what %s needs: %s, with their CPUs and times; record with ktoll "
		       "record%s",
		       command, missing,
		       kt_recording_contents(playback->recording)->classes ? "" :
									     ", or see its samples "
									     "with ktoll profile");
}

/* A recording that is cut short gives what it can, however little. */
static bool fit_request(struct playback *playback, struct kt_error *error)
{
	const struct kt_contents *contents = kt_recording_contents(playback->recording);
	struct cli_request *request = playback->request;
	struct kt_filter *filter = &request->filter;
	unsigned int vital = request->command->vital ?: filter->classes;

	if (kt_is_about_cgroups(&request->page, filter) && !contents->has_cgroups)
		return kt_fail(error, "--cgroup: only ktoll's own recordings of kernel work tell "
				      "of cgroups");
	filter->command_only &= contents->has_command || !playback->is_baseline;
	if (filter->command_only && !contents->has_command)
		return kt_fail(error, "--command-only: it is not from ktoll record -- COMMAND, or "
				      "was made with -k none for every CPU");
	if (contents->cpus && filter->cpus.end > contents->cpus)
		return kt_fail(error, "--cpu: its host had no CPU %u; the highest was %u",
			       filter->cpus.end - 1, contents->cpus - 1);
	if (!contents->has_times &&
	    (request->start || request->stop || request->duration_ns || request->interval_ns))
		return kt_fail(error, "its samples have no times, so it can only be shown whole");
	if (filter->cpus.end && !contents->has_cpus)
		return kt_fail(error, "--cpu: its samples do not say which CPU they are of; record "
				      "with perf's --sample-cpu");
	if (request->command->samples == KT_ALL_SAMPLES)
		return true;
	if (!request->chose_classes && !request->command->vital &&
	    contents->classes == KT_BIT(KT_CLASS_SCHED))
		vital = filter->classes |= KT_BIT(KT_CLASS_SCHED);
	if (request->command->sink && contents->classes & vital)
		filter->classes &= contents->classes;
	return contents->classes & vital || kt_recording_is_cut(playback->recording) ||
	       refuse_lack(playback, vital, error);
}

static bool start(struct playback *playback, struct kt_error *error)
{
	static const struct kt_sampled_event nothing = { "nothing" };
	struct cli_request *request = playback->request;
	const struct cli_command *command = request->command;
	struct cli_viewer *viewer = &playback->viewer;
	const struct kt_contents *contents;
	struct kt_recording_plan plan = {
		.samples = command->samples == KT_SPAN_SAMPLES && !request->call_chains ?
				   KT_NO_SAMPLES :
				   command->samples,
		.events = request->events,
		.off_cpu = request->sampling.off_cpu,
		.names_at_once = !command->print || request->filter.name,
		.may_load_bpf = true,
		.start = request->start,
	};
	struct cli_source source = { .name = cli_input_name(request), .start = request->start };
	struct kt_sampling sampling = { .stacks = true, .events = &nothing, .event_count = 1 };

	/* Ctrl-C stops the recorder at the other end of a pipe, and its last records follow. */
	playback->is_streamed = !strcmp(request->input, "-") &&
				lseek(STDIN_FILENO, 0, SEEK_CUR) < 0;
	if (playback->is_streamed)
		cli_catch_interrupt(SIGINT);
	else if (command->sink)
		cli_catch_interrupts();
	playback->is_of_input = true;
	playback->recording =
		kt_recording_open(request->input, NULL, &viewer->catalog, &viewer->kallsyms, error);
	if (!playback->recording || !fit_request(playback, error))
		return false;
	contents = kt_recording_contents(playback->recording);
	plan.classes = command->samples == KT_ALL_SAMPLES && !contents->classes ?
			       0 :
			       request->filter.classes;
	/* A picture has another tool's tracepoints as spans. */
	if (command->picture && plan.samples && contents->classes && !contents->is_own &&
	    !request->events)
		plan.samples = KT_CPU_SAMPLES;
	if (!kt_recording_start(playback->recording, &plan, error))
		return false;
	if (!contents->sampling && plan.samples == KT_ALL_SAMPLES && !command->picture &&
	    !kt_recording_is_cut(playback->recording))
		return kt_fail(error, "it has no event that takes samples");
	if (!contents->sampling && plan.samples == KT_SPAN_SAMPLES)
		kt_catalog_note(&viewer->catalog, "the recording has no stacks; record with -g");
	if (!contents->sampling && plan.samples == KT_CPU_SAMPLES)
		kt_catalog_note(&viewer->catalog, "the recording lacks cpu-clock and cycles, so "
						  "the functions inside the work are unknown");
	if (contents->sampling)
		sampling = *contents->sampling;
	if (request->page.branches && !sampling.has_branches)
		return kt_fail(error, "its samples have no branches; record with --branch-any");
	if ((request->sampling.data_addresses ||
	     request->page.by & (KT_BY_DATA | KT_BY_DATA_ADDRESS)) &&
	    !sampling.has_data_addresses)
		return kt_fail(error, "its samples have no data addresses; record with --data");
	sampling.stacks = request->sampling.stacks;
	source.sampling = contents->sampling || plan.samples == KT_ALL_SAMPLES ? &sampling : NULL;
	source.has_edges = contents->classes;
	source.carried = contents->carried;
	playback->is_of_input = false;
	return (!command->sink || command->sink->create(viewer, error)) &&
	       cli_viewer_open(viewer, &source, error);
}

static bool out_of_room(struct playback *playback, struct kt_error *error)
{
	const struct kt_replay *replay = playback->viewer.pipeline.replay;

	playback->is_of_input = replay && kt_replay_is_full(replay);
	return playback->is_of_input ? kt_fail(error, KT_REPLAY_IS_FULL) : kt_no_memory(error);
}

static bool cut(struct playback *playback, uint64_t time, struct kt_error *error)
{
	struct cli_viewer *viewer = &playback->viewer;

	viewer->tally.end = time;
	playback->uncut_events = 0;
	return !viewer->pipeline.replay || kt_replay_cut(viewer->pipeline.replay) ||
	       out_of_room(playback, error);
}

static void start_page(struct kt_tally *tally)
{
	uint64_t start = tally->end;

	kt_tally_clear(tally);
	tally->start = start;
}

static bool print_page(struct playback *playback, struct kt_error *error)
{
	struct cli_viewer *viewer = &playback->viewer;

	kt_tally_finish(&viewer->tally);
	viewer->result.truncated = kt_recording_is_cut(playback->recording);
	if (!kt_recording_name(playback->recording, error))
		return false;
	if (!playback->is_baseline)
		return cli_viewer_page(viewer, error);
	kt_print_losses(stderr, "ktoll: the baseline ", &viewer->tally);
	return kt_profile_settle(viewer->pipeline.profile, viewer->tally.end) ||
	       kt_no_memory(error);
}

static void plan_page(struct playback *playback, uint64_t next_event)
{
	uint64_t interval = playback->request->interval_ns, start = playback->viewer.tally.start;
	uint64_t pages = interval ? kt_elapsed(start, next_event) / interval : 0;

	playback->boundary =
		MIN(playback->stop,
		    interval ? start + interval * (pages > EMPTY_PAGES_MAX ? pages : 1) : KT_NEVER);
}

static bool refuse_window(struct playback *playback, const char *how, uint64_t time,
			  struct kt_error *error)
{
	char seconds[KT_NUMBER_MAX];

	*kt_put_time(seconds, time, 6) = '\0';
	playback->is_of_input = true;
	return kt_fail(error, "--time: the recording %s at %s s", how, seconds);
}

static bool begin(struct playback *playback, uint64_t first, struct kt_error *error)
{
	const struct cli_request *request = playback->request;
	uint64_t start = MAX(first, request->start);

	playback->begun = true;
	playback->before_window = start > first;
	playback->stop = MIN(request->stop ?: KT_NEVER,
			     request->duration_ns ? start + request->duration_ns : KT_NEVER);
	playback->viewer.tally.start = playback->boundary = start;
	if (!playback->before_window)
		plan_page(playback, start);
	return playback->stop > first || refuse_window(playback, "only starts", first, error);
}

/* Does the one thing that is due before an event of that time. */
static bool cross(struct playback *playback, uint64_t time, struct kt_error *error)
{
	if (!playback->begun)
		return begin(playback, kt_recording_first_time(playback->recording), error);
	playback->stopped = !playback->before_window && playback->boundary == playback->stop;
	if (playback->stopped)
		return true;
	if (!cut(playback, playback->boundary, error) ||
	    (!playback->before_window && !print_page(playback, error)))
		return false;
	playback->before_window = false;
	start_page(&playback->viewer.tally);
	plan_page(playback, time);
	return true;
}

static bool take_event(struct playback *playback, const struct kt_event *event,
		       struct kt_error *error)
{
	struct kt_tally *tally = &playback->viewer.tally;
	struct kt_cpu_tally *cpu;

	if (event->type == KT_EVENT_LOST)
		tally->lost[event->arg] += event->id;
	if (event->type == KT_EVENT_STEAL) {
		cpu = kt_vec_reach(&tally->cpus, event->cpu);
		if (!cpu)
			return kt_no_memory(error);
		cpu->steal_ns += event->id;
	}
	return cli_viewer_event(&playback->viewer, event, error);
}

static bool take_events(struct playback *playback, const struct kt_event *event, size_t count,
			struct kt_error *error)
{
	const struct kt_pipeline *pipeline = &playback->viewer.pipeline;
	/* Edges can go straight to it, many at a time. */
	struct kt_replay *replay = playback->viewer.sink || pipeline->sources ||
						   cli_viewer_draws_events(&playback->viewer) ?
					   NULL :
					   pipeline->replay;

	playback->uncut_events += count;
	for (const struct kt_event *end = event + count; event < end && !playback->stopped;) {
		count = end - event;
		if (event->time > playback->boundary &&
		    (playback->begun || kt_recording_first_time(playback->recording))) {
			if (!cross(playback, event->time, error))
				return false;
		} else if (replay && event->type == KT_EVENT_EDGE && playback->begun) {
			if (!kt_replay_edges(replay, event, &count, playback->boundary))
				return out_of_room(playback, error);
			event += count;
		} else if (!take_event(playback, event++, error)) {
			return false;
		}
	}
	return playback->uncut_events < KT_EVENTS_A_CUT || playback->stopped ||
	       cut(playback, event[-1].time, error);
}

static bool follow(struct playback *playback, struct kt_error *error)
{
	for (uint64_t reads = 0; !playback->stopped; reads++) {
		const struct kt_event *events;
		size_t count;

		if (cli_interrupted() && !playback->is_streamed)
			return kt_fail(error, CLI_NOTHING_WRITTEN);
		playback->is_of_input =
			!kt_recording_read(playback->recording, &events, &count, error);
		if (playback->is_of_input || !count)
			return !playback->is_of_input;
		if (!take_events(playback, events, count, error) ||
		    ((playback->is_streamed || reads % READS_A_FLUSH == 0) &&
		     !cli_viewer_flush(&playback->viewer, error)))
			return false;
	}
	return true;
}

static bool finish(struct playback *playback, struct kt_error *error)
{
	uint64_t last = kt_recording_last_time(playback->recording);
	struct kt_tally *tally = &playback->viewer.tally;

	if (playback->before_window)
		return refuse_window(playback, "ends", last, error);
	if (!cut(playback, playback->stopped ? playback->stop : MAX(last, tally->start), error))
		return false;
	return (kt_recording_finish(playback->recording, tally) || kt_no_memory(error)) &&
	       print_page(playback, error);
}

static int play(struct playback *playback)
{
	struct kt_error error;
	bool ok = cli_viewer_init(&playback->viewer, playback->request, &error) &&
		  start(playback, &error) && follow(playback, &error) && finish(playback, &error);

	if (!ok && playback->is_of_input)
		cli_blame_input(playback->request, &error);
	if (!ok && *error.text)
		cli_say("%s", error.text);
	return ok || !*error.text ? CLI_DONE : CLI_FAILED;
}

static void playback_deinit(struct playback *playback)
{
	kt_recording_close(playback->recording);
	cli_viewer_deinit(&playback->viewer);
}

int cli_play(struct cli_request *request)
{
	KT_CLEANUP(playback_deinit) struct playback playback = { request };

	cli_allow_many_files();
	return play(&playback);
}

/* Times and ids mean something else in the other recording. */
int cli_compare(struct cli_request *request)
{
	struct cli_request earlier = *request;
	KT_CLEANUP(playback_deinit) struct playback baseline = { &earlier, .is_baseline = true };
	int status;

	earlier.command = &cli_profile;
	earlier.input = request->baseline;
	earlier.chose_input = true;
	earlier.live = false;
	earlier.filter.command_only = request->filter.command_only || cli_is_about_command(request);
	earlier.start = earlier.stop = earlier.duration_ns = earlier.interval_ns = 0;
	earlier.filter.pids = earlier.filter.tids = (struct kt_ids){ 0 };
	earlier.page.by |= request->command->labels_stacks ? KT_BY_THREAD : 0;
	earlier.kallsyms = earlier.vmlinux = NULL;
	status = play(&baseline);
	request->baseline_result = &baseline.viewer.result;
	status = status ?: cli_run_view(request);
	request->baseline_result = NULL;
	cli_viewer_flush(&baseline.viewer, &(struct kt_error){ 0 });
	return status;
}
