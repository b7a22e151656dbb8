/* Runs a view live: starts the tracing and the command, and cuts at the right times. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/units.h"
#include "capture/command.h"
#include "capture/control.h"
#include "cli/viewer.h"
#include "tui/screen.h"

struct run {
	struct cli_request *request;
	struct cli_viewer viewer;
	struct kt_command command;
	struct kt_live *live;
	struct kt_control control;
	int child_signal;
	uint64_t resume; /* When a delay ends, or KT_NEVER. */
	uint64_t start;
	uint64_t stop;
	uint64_t next_cut;
	bool before_window;
	bool page_is_due; /* Its tally is cut, and its events are still to come. */
	bool ticking;
	uint64_t ticked;
};

static bool check_ids(const struct kt_ids *ids, const char *what, struct kt_error *error)
{
	kt_vec_each(id, &ids->list)
		if (kill((pid_t)*id, 0) && errno == ESRCH)
			return kt_fail(error, "there is no %s %u", what, *id);
	return true;
}

/* Whether what the user named is there on this host. */
static bool check_request(const struct cli_request *request, struct kt_error *error)
{
	const struct kt_filter *filter = &request->filter;
	struct kt_cpus present;

	if (request->stop && request->stop <= kt_now())
		return kt_fail(error, "--time: that has passed; CLOCK_MONOTONIC is at %llu s now",
			       kt_now() / KT_SECOND);
	if (filter->cpus.end && !kt_cpus_of_host(&present, "present", error))
		return false;
	for (uint32_t cpu = 0; cpu < filter->cpus.end; cpu++)
		if (kt_cpus_has(&filter->cpus, cpu) && !kt_cpus_has(&present, cpu))
			return kt_fail(error, "--cpu: this host has no CPU %u; its highest is %u",
				       cpu, present.end - 1);
	return check_ids(&filter->pids, "process", error) &&
	       check_ids(&filter->tids, "thread", error);
}

void cli_allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* The command is forked by now, so it inherits none of this. */
static void set_up_process(struct run *run)
{
	sigset_t child;

	cli_allow_many_files();
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	run->child_signal = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void announce(struct run *run)
{
	const struct cli_request *request = run->request;
	char duration[KT_NUMBER_MAX];

	if (request->page.screen)
		return;
	if (request->argv && run->stop == KT_NEVER)
		cli_say("tracing until %s ends", request->argv[0]);
	else if (run->stop != KT_NEVER)
		cli_say("tracing for %s; Ctrl-C stops early",
			kt_format_duration(duration, kt_elapsed(run->start, run->stop)));
	else
		cli_say("tracing; Ctrl-C stops%s",
			request->command->print || request->command == &cli_stat ? " and prints" :
										   "");
	run->ticking =
		isatty(STDERR_FILENO) && !request->argv && !request->interval_ns &&
		(request->command->print || request->command->picture || request->command->sink);
}

static void tick(struct run *run, uint64_t now)
{
	uint64_t seconds = kt_elapsed(run->start, now) / KT_SECOND;

	if (run->ticking && seconds != run->ticked)
		fprintf(stderr, "\rktoll: %lu s", (unsigned long)(run->ticked = seconds));
}

static bool start(struct run *run, struct kt_error *error)
{
	struct cli_request *request = run->request;
	struct cli_viewer *viewer = &run->viewer;
	const struct cli_sink *sink = request->command->sink;
	bool is_for_programs = request->page.format != KT_FORMAT_TEXT ||
			       (request->output && kt_output_is_stdout(request->output));
	struct kt_live_plan plan = { .trace = true,
				     .sampling = request->sampling,
				     .symfs = request->symfs };

	if (!cli_viewer_init(viewer, request, error) ||
	    (request->argv &&
	     !kt_command_fork(&run->command, request->argv, is_for_programs, error)))
		return false;
	set_up_process(run);
	/* From here on there is a file to take away. */
	if (sink)
		cli_catch_interrupts();
	if (sink && !sink->create(viewer, error))
		return false;
	plan.probes.command_pid = run->command.pid;
	plan.probes.billed_cpus = plan.sampling.cpus = request->filter.cpus;
	if (request->command->groups & CLI_SAMPLED_EVENTS)
		cli_plan_tracing(request, &plan, &viewer->catalog);
	request->command->plan(request, &plan);
	/* To read them in mid-run would keep the reader from the rings for too long. */
	if (plan.sample && !sink && (request->interval_ns || !request->command->print))
		kt_kallsyms_load_or_note(&viewer->kallsyms, &viewer->catalog);
	run->live = kt_live_create(&plan, &viewer->catalog, &viewer->kallsyms, error);
	if (request->verbose && plan.sample)
		cli_show_attrs(&plan.sampling, run->live);
	if (!run->live ||
	    (sink && sink->prepare && !sink->prepare(viewer, &plan, run->live, error)) ||
	    !kt_live_start(run->live, error))
		return false;
	if (cli_interrupted())
		return kt_fail(error, "%s", request->page.screen ? "" : CLI_NOTHING_WRITTEN);

	run->before_window = request->start > kt_live_started(run->live);
	run->start = MAX(request->start, kt_live_started(run->live));
	run->stop = MIN(request->stop ? request->stop : KT_NEVER,
			request->duration_ns ? run->start + request->duration_ns : KT_NEVER);
	run->next_cut = request->interval_ns ? run->start + request->interval_ns : KT_NEVER;
	run->resume = request->delay_ns ? run->start + request->delay_ns : KT_NEVER;
	cli_catch_interrupts();
	announce(run);
	return cli_viewer_open(
		       viewer,
		       &(struct cli_source){ "live", plan.trace && plan.probes.stream,
					     plan.sample ? &kt_live_sampler(run->live)->how : NULL,
					     .start = run->start },
		       error) &&
	       cli_viewer_flush(viewer, error) && kt_command_release(&run->command, error);
}

static bool take_events(struct run *run, uint64_t until, struct kt_error *error)
{
	const struct kt_event *event;

	while ((event = kt_live_next(run->live, until)))
		if (!cli_viewer_event(&run->viewer, event, error))
			return false;
	return true;
}

static bool print_page(struct run *run, struct kt_error *error)
{
	run->page_is_due = false;
	kt_live_take_losses(run->live, &run->viewer.tally);
	return cli_viewer_page(&run->viewer, error);
}

static bool catch_up(struct run *run, struct kt_error *error)
{
	const struct cli_sink *sink = run->request->command->sink;
	uint64_t end = run->viewer.tally.end;

	if (!kt_live_poll(run->live, error))
		return false;
	if (run->page_is_due) {
		if (!take_events(run, end, error))
			return false;
		if (kt_live_complete(run->live) < end)
			return true;
		if (!print_page(run, error))
			return false;
	}
	return take_events(run, KT_NEVER, error) &&
	       (!sink || !sink->tick || sink->tick(&run->viewer, error)) &&
	       cli_viewer_flush(&run->viewer, error);
}

static void sleep_until(struct run *run, uint64_t time)
{
	uint64_t ns = MIN(kt_elapsed(kt_now(), time), kt_live_period(run->live));
	struct pollfd waits[] = { { run->child_signal, POLLIN },
				  { kt_live_fd(run->live), POLLIN },
				  { run->control.fd, POLLIN },
				  { run->request->page.screen ? STDIN_FILENO : -1, POLLIN } };

	if (!cli_interrupted() &&
	    ppoll(waits, KT_COUNT(waits), &(struct timespec){ .tv_nsec = (long)ns }, NULL) > 0 &&
	    waits[0].revents)
		(void)!read(run->child_signal, &(struct signalfd_siginfo){ 0 },
			    sizeof(struct signalfd_siginfo));
}

static bool set_paused(struct run *run, bool paused)
{
	const struct cli_sink *sink = run->request->command->sink;

	run->resume = KT_NEVER;
	if (sink && sink->pause)
		sink->pause(&run->viewer, paused);
	return kt_live_pause(run->live, paused);
}

/* Fails only for lack of memory. */
static bool obey(struct run *run, uint64_t now)
{
	enum kt_order_kind order = kt_control_next(&run->control);
	struct kt_screen *screen = run->request->page.screen;

	if ((now >= run->resume && !set_paused(run, false)) ||
	    ((order == KT_ORDER_PAUSE || order == KT_ORDER_RESUME) &&
	     !set_paused(run, order == KT_ORDER_PAUSE)))
		return false;
	if (order == KT_ORDER_UNKNOWN)
		cli_say("'%s' is no order; send start, pause, resume or stop", run->control.line);
	else if (order != KT_NO_ORDER)
		kt_control_acknowledge(&run->control);
	run->viewer.enough |= order == KT_ORDER_STOP || (screen && !kt_screen_listen(screen, 0));
	return true;
}

static bool cut(struct run *run, bool last, struct kt_tally *tally, struct kt_error *error)
{
	const struct cli_sink *sink = run->request->command->sink;

	return (!sink || !sink->cut || sink->cut(&run->viewer, error)) &&
	       kt_live_cut(run->live, last, tally, error);
}

static bool cut_if_due(struct run *run, uint64_t now, struct kt_error *error)
{
	uint64_t interval = run->request->interval_ns;

	if (run->before_window && now >= run->start) {
		run->before_window = false;
		return cut(run, false, &run->viewer.tally, error);
	}
	if (now < run->next_cut || run->page_is_due)
		return true;
	run->next_cut += ((now - run->next_cut) / interval + 1) * interval;
	run->page_is_due = true;
	return cut(run, false, &run->viewer.tally, error);
}

static bool follow(struct run *run, struct kt_error *error)
{
	for (;;) {
		uint64_t now;

		sleep_until(run, MIN(MIN(run->before_window ? run->start : run->stop, run->resume),
				     run->page_is_due ? KT_NEVER : run->next_cut));
		now = kt_now();
		if (!obey(run, now))
			return kt_no_memory(error);
		if (cli_interrupted() || now >= run->stop || run->viewer.enough ||
		    kt_command_has_ended(&run->command) || cli_targets_have_ended(run->request))
			return true;
		tick(run, now);
		if (!cut_if_due(run, now, error) || !catch_up(run, error))
			return false;
	}
}

static bool finish(struct run *run, struct kt_error *error)
{
	KT_CLEANUP(kt_tally_clear) struct kt_tally last;
	struct cli_viewer *viewer = &run->viewer;
	struct kt_tally earlier;

	kt_tally_init(&last);
	if (!cut(run, true, &last, error))
		return false;
	if (run->ticked)
		fputs("\r\033[K", stderr);
	if (run->before_window)
		return kt_fail(error, "tracing ended before the START of --time");
	if (run->page_is_due &&
	    (!take_events(run, viewer->tally.end, error) || !print_page(run, error)))
		return false;
	earlier = viewer->tally;
	viewer->tally = last;
	last = earlier;
	viewer->end = viewer->tally.end;
	if (viewer->pipeline.profile)
		viewer->pipeline.profile->end = viewer->tally.end;
	return take_events(run, KT_NEVER, error) && print_page(run, error);
}

int cli_run_view(struct cli_request *request)
{
	struct run run = { .request = request, .control = KT_NO_CONTROL, .child_signal = -1 };
	struct kt_error error;
	bool ok;

	if (!request->live)
		return cli_play(request);
	if (!check_request(request, &error) ||
	    (request->control && !kt_control_open(&run.control, request->control, &error)) ||
	    !cli_await(request, &error)) {
		cli_say("%s", error.text);
		kt_control_close(&run.control);
		return CLI_USAGE;
	}
	/* Were it ignored, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	ok = start(&run, &error) && follow(&run, &error) &&
	     (request->page.screen || finish(&run, &error));
	if (!ok && *error.text)
		cli_say("%s", error.text);
	if (run.command.released && !cli_interrupted() && !kt_command_has_ended(&run.command))
		cli_say("%s is still running, and gets SIGTERM", run.command.name);
	if (!kt_command_finish(&run.command))
		cli_say("%s did not end, and runs on", run.command.name);
	kt_live_destroy(run.live);
	cli_viewer_deinit(&run.viewer);
	kt_control_close(&run.control);
	kt_close_at(&run.child_signal);
	if (run.command.status && !cli_interrupted())
		return run.command.status;
	return ok || !*error.text ? CLI_DONE : CLI_FAILED;
}
