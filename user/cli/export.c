/* Each format runs as a command of its own, which the user knows as export. */
#include <fcntl.h>
#include <signal.h>
#include <strings.h>

#include "cli/viewer.h"
#include "export/html.h"
#include "export/perf.h"
#include "export/perfetto.h"
#include "export/pprof.h"

static void plan_edges(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = kt_needs_of_classes(request->filter.classes) | KT_NEED_SWITCHES |
			     KT_NEED_TASKS;
	plan->probes.stream = true;
}

static void plan_stacks(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = KT_NEED_SWITCHES | KT_NEED_TASKS;
	cli_plan_samples(request, plan);
}

static void plan_both(struct cli_request *request, struct kt_live_plan *plan)
{
	plan->probes.needs = KT_NEED_ALL | (request->command->shows_storms ? KT_NEED_CAUSES : 0);
	cli_plan_samples(request, plan);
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

#define FORMAT(...)                                                \
	{                                                          \
		.name = "export", .groups = CLI_TRACE, __VA_ARGS__ \
	}

static const struct format {
	const char *name;
	const char *suffixes[2];
	struct cli_command command;
} formats[] = {
	{ "html",
	  { ".html", ".htm" },
	  FORMAT(.samples = KT_ALL_SAMPLES, .shows_cgroups = true, .shows_storms = true,
		 .labels_stacks = true, .plan = plan_both, .picture = &kt_html) },
	{ "perfetto",
	  { ".pftrace", ".perfetto-trace" },
	  FORMAT(.samples = KT_ALL_SAMPLES, .labels_stacks = true, .plan = plan_both,
		 .picture = &kt_perfetto) },
	{ "pprof",
	  { ".pprof", ".pb.gz" },
	  FORMAT(.samples = KT_ALL_SAMPLES, .labels_stacks = true, .plan = plan_stacks,
		 .print = kt_pprof_print) },
	{ "folded",
	  { ".folded" },
	  FORMAT(.samples = KT_ALL_SAMPLES, .plan = plan_stacks, .print = kt_view_profile) },
	{ "perf",
	  { 0 },
	  FORMAT(.plan = plan_edges,
		 .sink = &(const struct cli_sink){ create, .begin = begin, event, .finish = finish,
						   destroy }) },
};

static bool ends_in(const char *path, const char *suffix)
{
	return suffix && strlen(path) > strlen(suffix) &&
	       !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

static const struct format *find_format(const char *name, const char *path)
{
	for (const struct format *format = formats; format < formats + KT_COUNT(formats); format++)
		if (name ? !strcasecmp(name, format->name) :
			   path && (ends_in(path, format->suffixes[0]) ||
				    ends_in(path, format->suffixes[1])))
			return format;
	return NULL;
}

static bool check(const struct cli_request *request, const struct format *format,
		  struct kt_error *error)
{
	bool is_folded = format && format->command.print == kt_view_profile;

	if (!format && request->export_format)
		return kt_fail(error,
			       "--format: '%.100s' is not a format; choose from " CLI_FORMATS,
			       request->export_format);
	if (!format)
		return kt_fail(error, "name the format with --format: " CLI_FORMATS);
	if (!request->output)
		return kt_fail(error, "name the file to write with -o FILE, or stdout with -o -");
	if (request->page.by && !is_folded)
		return kt_fail(error, "--by is for --format folded; %s has every label",
			       format->name);
	if (request->baseline && !is_folded && !format->command.shows_storms)
		return kt_fail(error, "--diff is for --format html and folded");
	return !format->command.sink ||
	       !(request->filter.name || kt_filter_has_threads(&request->filter) ||
		 request->events || request->sampling.off_cpu) ||
	       kt_fail(error, "--format perf has no samples, and takes no filters but -k, -C and "
			      "--time");
}

static int run(struct cli_request *request)
{
	const struct format *format = find_format(request->export_format, request->output);
	KT_CLEANUP(kt_output_deinit) struct kt_output output = { 0 };
	KT_AUTO_FCLOSE FILE *file = NULL;
	struct kt_error error;
	int copy;

	if (!check(request, format, &error))
		return cli_say("%s", error.text), CLI_USAGE;
	request->command = &format->command;
	if (format->command.sink)
		return cli_run_view(request);
	if (format->command.print == kt_view_profile)
		request->page.format = KT_FORMAT_FOLDED;
	/* From here on there is a file to take away. */
	cli_catch_interrupts();
	cli_catch_interrupt(SIGXFSZ);
	if (!kt_output_open(&output, request->output, request->page.format == KT_FORMAT_FOLDED,
			    &error))
		return cli_say("%s", error.text), CLI_FAILED;
	copy = fcntl(output.fd, F_DUPFD_CLOEXEC, 0);
	file = request->page.out = copy < 0 ? NULL : fdopen(copy, "w");
	if (!file)
		return cli_say("cannot write %s: %m", output.path), CLI_FAILED;
	request->export_file = &output;
	return request->baseline ? cli_compare(request) : cli_run_view(request);
}

const struct cli_command cli_export = {
	.name = "export",
	.job = "a page for the browser, or a file for Perfetto, pprof or perf",
	.example = "ktoll export --format html -i storm.data -o storm.html",
	.topic = "pictures",
	.groups = CLI_TRACE | CLI_INPUT | CLI_WINDOW | CLI_THREADS | CLI_NAMES | CLI_ROWS |
		  CLI_SAMPLES | CLI_OUTPUT | CLI_EXPORT,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.by = KT_BY_WORK | KT_BY_CPU | KT_BY_COMM | KT_BY_THREAD | KT_BY_PROCESS | KT_BY_CGROUP,
	.run = run,
};
