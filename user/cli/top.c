#include "cli/cli.h"
#include "tui/screen.h"

#define LISTEN_MS 250

static const struct cli_sort_key sort_keys[] = {
	{ "rate", "self_ns" },	   { "runtime", "self_ns" },
	{ "self", "self_ns" },	   { "toll", "toll_ns" },
	{ "wait", "wait_ns" },	   { "max", "max_wait_ns" },
	{ "inline", "inline_ns" }, { "behind", "behind_ns" },
	{ "tid", "tid" },	   { 0 },
};

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	(void)request;
	plan->probes.needs = kt_needs_of_classes(KT_BIT(KT_CLASS_SCHED)) & ~KT_NEED_TURNS;
}

static void plan_screen(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = KT_NEED_ALL & ~KT_NEED_TURNS;
	if (!request->command->samples)
		return;
	plan->sampling.kernel_frames_only = request->page.screen->inside.tab == KT_TAB_WORKS;
	cli_plan_samples(request, plan);
}

/* Whoever says how long to trace, or has a recording cut up, wants tables that stay. */
static bool suits_a_screen(const struct cli_request *request)
{
	if (request->page.format != KT_FORMAT_TEXT || request->page.histograms ||
	    request->page.limit)
		return false;
	return request->live ? !request->argv && !request->until_interrupt &&
				       !request->duration_ns && !request->start && !request->stop :
			       !request->interval_ns && !kt_output_is_pipe(request->input);
}

static int show(struct cli_request *request, struct kt_screen *screen)
{
	struct cli_command command = cli_top;
	int status;

	command.plan = plan_screen;
	command.print = NULL;
	request->command = &command;
	request->page.screen = screen;
	request->sampling.stacks = false;
	request->interval_ns = request->interval_ns ?: request->live * KT_SECOND;
	do {
		command.labels_stacks = screen->inside.key;
		command.samples = screen->inside.key ? KT_CPU_SAMPLES : KT_NO_SAMPLES;
		command.picture = screen->inside.key ? &kt_screen_inside : &kt_screen_outside;
		screen->wish = KT_SCREEN_GOES_ON;
		status = cli_run_view(request);
		while (!request->live && !status && !cli_interrupted() &&
		       kt_screen_listen(screen, LISTEN_MS))
			;
	} while (!status && screen->wish == KT_SCREEN_RESTARTS && !cli_interrupted());
	request->command = &cli_top;
	request->page.screen = NULL;
	return status;
}

static int run(struct cli_request *request)
{
	KT_CLEANUP(kt_screen_deinit) struct kt_screen screen = { 0 };
	int status;

	if (request->live && !request->until_interrupt && !request->duration_ns && !request->argv &&
	    !request->interval_ns && !access(CLI_USUAL_FILE, F_OK))
		cli_say("top is live; for the recording here, add -i " CLI_USUAL_FILE);
	if (!suits_a_screen(request) || !kt_screen_open(&screen, &request->page, request->live))
		return cli_run_view(request);
	cli_catch_interrupts();
	status = show(request, &screen);
	kt_terminal_leave();
	kt_print_losses(stderr, "ktoll: ", &screen.losses);
	for (uint32_t i = 0; i < screen.notes.strings.count; i++)
		cli_say("note: %s", (const char *)kt_intern_at(&screen.notes, i));
	return screen.out_of_memory ? cli_say("out of memory"), CLI_FAILED : status;
}

const struct cli_command cli_top = {
	.name = "top",
	.job = "each CPU's time, and what tasks and cgroups used and paid",
	.example = "sudo ktoll top --interval 2 -s toll --by cgroup",
	.groups = CLI_VIEW | CLI_TABLES | CLI_HISTOGRAMS,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.vital = KT_BIT(KT_CLASS_SCHED),
	.shows_cgroups = true,
	.live = true,
	.sort_keys = sort_keys,
	.sort = "rate",
	.by = KT_BY_THREAD | KT_BY_PROCESS | KT_BY_COMM | KT_BY_CGROUP,
	.plan = plan,
	.print = kt_view_top,
	.run = run,
};
