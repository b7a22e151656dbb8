#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "cli/values.h"

#define DEFAULT_HZ 997
/* The kernel's own default for kernel.perf_event_max_stack. */
#define DEFAULT_FRAMES 127
#define MOST_FRAMES 8192
/* What getopt_long() returns for the first option that has no letter. */
#define NO_LETTER 256

#define TO(taker, member) cli_take_##taker, offsetof(struct cli_request, member)

const struct cli_option cli_options[] = {
	{ "duration", 'd', "SECONDS", CLI_VIEW, "trace for this long: 5, 500ms, 2m",
	  TO(period, duration_ns) },
	{ "use-bpf", 'b', NULL, CLI_VIEW, "trace until Ctrl-C", TO(flag, live) },
	{ "interval", 0, "SECONDS", CLI_TABLES, "print a new page this often",
	  TO(period, interval_ns) },
	{ "time", 0, "START,STOP", CLI_VIEW, "only between these CLOCK_MONOTONIC seconds",
	  TO(window, start) },
	{ "input", 'i', "FILE", CLI_VIEW, NULL, TO(text, input) },
	{ "kwork", 'k', "CLASSES", CLI_VIEW, "of irq, softirq, tasklet, workqueue, sched",
	  TO(classes, filter) },
	{ "cpu", 'C', "CPUS", CLI_VIEW, "only these CPUs: 0,2-5", TO(cpus, filter.cpus) },
	{ "name", 'n', "NAME", CLI_VIEW, "only work or threads of this name or pattern",
	  TO(text, filter.name) },
	{ "pid", 'p', "PIDS", CLI_VIEW, "only these processes' tasks and samples",
	  TO(ids, filter.pids) },
	{ "tid", 't', "TIDS", CLI_VIEW, "the same, for threads", TO(ids, filter.tids) },
	{ "cgroup", 0, "PATH", CLI_VIEW, "the same, for a cgroup and those below it",
	  TO(cgroup, filter) },
	{ "command-only", 0, NULL, CLI_VIEW, "the same, for COMMAND and its children",
	  TO(flag, filter.command_only) },
	{ "all-cpus", 'a', NULL, CLI_PROFILE, "sample every CPU, and not just COMMAND",
	  TO(flag, all_cpus) },
	{ "min", 0, "DURATION", CLI_SPANS, "only spans that ran or waited this long: 100us",
	  TO(duration, least_ns) },
	{ "stacks", 'g', NULL, CLI_SPANS, "show a kernel stack that was sampled in the span",
	  TO(flag, call_chains) },
	{ "stacks", 'g', NULL, CLI_PROFILE, NULL, TO(flag, sampling.stacks) },
	{ "freq", 'F', "HZ", CLI_SAMPLES, "samples a second on each CPU (997)",
	  TO(count, sampling.hz) },
	{ "call-graph", 0, "fp|none", CLI_SAMPLES, "how to walk stacks (fp)",
	  TO(call_graph, sampling) },
	{ "max-stack", 0, "FRAMES", CLI_SAMPLES, "keep this many frames of a stack (127)",
	  TO(count, max_frames) },
	{ "kallsyms", 0, "FILE", CLI_VIEW, "take kernel names from this copy of kallsyms",
	  TO(text, kallsyms) },
	{ "vmlinux", 0, "FILE", CLI_SAMPLES, NULL, TO(text, vmlinux) },
	{ "symfs", 0, "FOLDER", CLI_SAMPLES, "also look for programs' symbols under this root",
	  TO(text, symfs) },
	{ "sort", 's', "KEYS", CLI_TABLES, "sort by these", TO(sort, page) },
	{ "by", 0, "KEYS", CLI_TABLES, "one line for each of these", TO(by, page) },
	{ "limit", 0, "LINES", CLI_TABLES, "lines of each text table; 0 for all",
	  TO(limit, page.limit) },
	{ "histogram", 0, NULL, CLI_HISTOGRAMS, "add histograms", TO(flag, page.histograms) },
	{ "with-summary", 'S', NULL, CLI_TOTALS, "add each class's totals", TO(flag, page.totals) },
	{ "format", 0, "FORMAT", CLI_PROFILE, "text, json, or folded for flame graphs",
	  TO(format, page) },
	{ "json", 0, NULL, CLI_ANY, "print JSON", TO(json, page) },
	{ "force", 'f', NULL, CLI_VIEW, NULL, TO(nothing, page) },
	{ "verbose", 'v', NULL, CLI_ANY, "show libbpf's and the verifier's messages",
	  TO(flag, verbose) },
	{ "help", 'h', NULL, CLI_ANY, "print this help", TO(flag, help) },
	{ "version", 'V', NULL, CLI_ANY, NULL, TO(flag, version) },
	{ 0 },
};

#define OPTIONS (KT_COUNT(cli_options) - 1)

static int code_of(const struct cli_option *option)
{
	return option->letter ? option->letter : NO_LETTER + (int)(option - cli_options);
}

/* The option that getopt_long() gave this code for; if several share it, the one in `groups`. */
static const struct cli_option *option_of(int code, unsigned int groups)
{
	const struct cli_option *found = NULL;

	for (const struct cli_option *option = cli_options; option->name; option++)
		if (code_of(option) == code && (!found || option->group & groups))
			found = option;
	return found;
}

struct given {
	int code;
	char *value;
};

struct words {
	KT_VEC(struct given) options;
	const char *command;
};

static void words_deinit(struct words *words)
{
	kt_vec_free(&words->options);
}

static bool refuse(int code, const char *word, struct kt_error *error)
{
	const struct cli_option *option = option_of(optopt, 0);

	if (option && code == ':')
		return kt_fail(error, "--%s needs a value: %s", option->name, option->value);
	if (option)
		return kt_fail(error, "--%s takes no value", option->name);
	if (optopt)
		return kt_fail(error, "there is no option -%c; --help lists them", optopt);
	return kt_fail(error, "'%s' is no option, or the start of several; --help lists them",
		       word);
}

/* Options may come before the command word, and only that tells what their values mean. */
static bool split(struct words *words, struct cli_request *request, int argc, char **argv,
		  struct kt_error *error)
{
	struct option longs[OPTIONS + 1] = { 0 };
	char letters[2 * OPTIONS + 3] = "-:", *end = letters + 2;
	int code;

	for (size_t i = 0; i < OPTIONS; i++) {
		const struct cli_option *option = &cli_options[i];

		longs[i] = (struct option){ option->name, !!option->value, NULL, code_of(option) };
		if (option->letter)
			end += sprintf(end, "%c%s", option->letter, option->value ? ":" : "");
	}
	while ((code = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (code == '?' || code == ':')
			return refuse(code, argv[optind - 1], error);
		if (code != 1) {
			if (!kt_vec_push(&words->options, (struct given){ code, optarg }))
				return kt_no_memory(error);
		} else if (words->command) {
			return kt_fail(error,
				       "'%s' is no option; to run a program, put -- before it",
				       optarg);
		} else if (!strcmp(optarg, "help")) {
			request->help = true;
		} else {
			words->command = optarg;
		}
	}
	request->argv = optind < argc ? argv + optind : NULL;
	return true;
}

static bool find_command(struct cli_request *request, const char *word, struct kt_error *error)
{
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		if (!strcmp((*command)->name, word))
			request->command = *command;
	/* perf kwork takes the first three letters or more. */
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		if (!request->command && strlen(word) > 2 &&
		    !strncmp((*command)->name, word, strlen(word)))
			request->command = *command;
	return request->command ||
	       kt_fail(error, "there is no command '%s'; ktoll --help lists them", word);
}

static bool take(struct cli_request *request, const struct given *given, struct kt_error *error)
{
	unsigned int groups = CLI_ANY | (request->command ? request->command->groups : 0);
	const struct cli_option *option = option_of(given->code, groups);
	struct kt_error why;

	if (!(option->group & groups))
		return request->command ? kt_fail(error,
						  "%s has no option --%s; ktoll %s --help lists "
						  "its own",
						  request->command->name, option->name,
						  request->command->name) :
					  kt_fail(error, "name a command; ktoll --help lists them");
	return option->take(request, (char *)request + option->offset, given->value, &why) ||
	       kt_fail(error, "--%s: %.400s", option->name, why.text);
}

static bool complete(struct cli_request *request, struct kt_error *error)
{
	const struct cli_command *command = request->command;
	char sort[CLI_CHOICES_MAX];

	if (request->argv && !(command->groups & CLI_VIEW))
		return kt_fail(error, "%s runs no program", command->name);
	if (request->filter.command_only && !request->argv)
		return kt_fail(error, "--command-only needs a program to run; add -- COMMAND");
	request->live |= request->argv || (command->live && !request->input);
	request->max_frames = MIN(request->max_frames, MOST_FRAMES);
	request->page.title = command->name;
	if (!request->filter.classes)
		request->filter.classes = command->classes;
	if (request->page.sort[0] || !command->sort)
		return true;
	snprintf(sort, sizeof(sort), "%s", command->sort);
	return cli_take_sort(request, NULL, sort, error);
}

bool cli_parse(struct cli_request *request, int argc, char **argv, struct kt_error *error)
{
	KT_CLEANUP(words_deinit) struct words words = { 0 };

	*request = (struct cli_request){ .max_frames = DEFAULT_FRAMES,
					 .sampling = { .hz = DEFAULT_HZ, .stacks = true } };
	if (!split(&words, request, argc, argv, error) ||
	    (words.command && !find_command(request, words.command, error)))
		return false;
	kt_vec_each(given, &words.options)
		if (!take(request, given, error))
			return false;
	request->help |= argc <= 1;
	if (request->help || request->version)
		return true;
	if (!request->command)
		return kt_fail(error, "name a command; ktoll --help lists them");
	return complete(request, error);
}

void cli_request_deinit(struct cli_request *request)
{
	kt_vec_free(&request->filter.pids.list);
	kt_vec_free(&request->filter.tids.list);
	free(request->filter.cgroup);
}
