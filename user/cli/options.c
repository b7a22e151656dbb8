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

const struct cli_command *const cli_commands[] = {
	&cli_summary, &cli_report, &cli_latency, &cli_timehist, &cli_top, &cli_profile,
	&cli_record,  &cli_dump,   &cli_export,	 &cli_doctor,	NULL,
};

#define TO(taker, member) cli_take_##taker, offsetof(struct cli_request, member)

const struct cli_option cli_options[] = {
	{ "duration", 'd', "SECONDS", CLI_TRACE, "trace for this long: 5, 500ms, 2m",
	  TO(period, duration_ns) },
	{ "use-bpf", 'b', NULL, CLI_TRACE, "trace until Ctrl-C", TO(flag, until_interrupt) },
	{ "interval", 0, "SECONDS", CLI_TABLES, "print a new page this often",
	  TO(period, interval_ns) },
	{ "time", 0, "START,STOP", CLI_WINDOW, "only between these CLOCK_MONOTONIC seconds",
	  TO(window, start) },
	{ "input", 'i', "FILE", CLI_INPUT,
	  "read this recording, or - for stdin (" CLI_USUAL_FILE ")", TO(text, input) },
	{ "output", 'o', "FILE", CLI_OUTPUT, "write this file, or - for stdout", TO(text, output) },
	{ "compress", 'z', NULL, CLI_RECORD, "compress the samples too, which samply cannot read",
	  TO(flag, compress) },
	{ "max-size", 0, "SIZE", CLI_RECORD, "stop before the file is larger: 500K, 100M",
	  TO(size, size_limit) },
	{ "header", 0, NULL, CLI_DUMP, "only the header, events and features", TO(flag, header) },
	{ "stats", 0, NULL, CLI_DUMP, "only count the records of each type", TO(flag, stats) },
	{ "dump-raw-trace", 'D', NULL, CLI_ROWS, NULL, TO(flag, dumps) },
	{ "event", 'e', "EVENT", CLI_PROFILE, "only this one of a recording's events",
	  TO(text, event) },
	{ "kwork", 'k', "CLASSES", CLI_TRACE, "of irq, softirq, tasklet, workqueue, sched",
	  TO(classes, filter) },
	{ "cpu", 'C', "CPUS", CLI_TRACE, "only these CPUs: 0,2-5", TO(cpus, filter.cpus) },
	{ "name", 'n', "NAME", CLI_ROWS, "only work or threads of this name or pattern",
	  TO(text, filter.name) },
	{ "pid", 'p', "PIDS", CLI_THREADS, "only these processes' tasks and samples",
	  TO(ids, filter.pids) },
	{ "tid", 't', "TIDS", CLI_THREADS, "the same, for threads", TO(ids, filter.tids) },
	{ "cgroup", 0, "PATH", CLI_THREADS, "the same, for a cgroup and those below it",
	  TO(cgroup, filter) },
	{ "command-only", 0, NULL, CLI_THREADS, "the same, for COMMAND and its children",
	  TO(flag, filter.command_only) },
	{ "all-cpus", 'a', NULL, CLI_PROFILE, "sample every CPU, and not just COMMAND",
	  TO(flag, all_cpus) },
	{ "min", 0, "DURATION", CLI_SPANS, "only spans that ran or waited this long: 100us",
	  TO(duration, least_ns) },
	{ "stacks", 'g', NULL, CLI_SPANS, "show a kernel stack that was sampled in the span",
	  TO(flag, call_chains) },
	{ "stacks", 'g', NULL, CLI_PROFILE | CLI_RECORD, NULL, TO(flag, sampling.stacks) },
	{ "all-cpus", 'a', NULL, CLI_RECORD, NULL, TO(nothing, page) },
	{ "freq", 'F', "HZ", CLI_SAMPLER, "samples a second on each CPU (997)",
	  TO(count, sampling.hz) },
	{ "call-graph", 0, "fp|none", CLI_SAMPLER, "how to walk stacks (fp)",
	  TO(call_graph, sampling) },
	{ "max-stack", 0, "FRAMES", CLI_STACKS, "keep this many frames of a stack (127)",
	  TO(count, max_frames) },
	{ "kallsyms", 0, "FILE", CLI_NAMES, "take kernel names from this copy of kallsyms",
	  TO(text, kallsyms) },
	{ "vmlinux", 0, "FILE", CLI_WINDOW, "take a recording's kernel names from this kernel",
	  TO(text, vmlinux) },
	{ "symfs", 0, "FOLDER", CLI_SYMBOLS, "also look for programs' symbols under this root",
	  TO(text, symfs) },
	{ "sort", 's', "KEYS", CLI_TABLES, "sort by these", TO(sort, page) },
	{ "by", 0, "KEYS", CLI_TABLES, "one line for each of these", TO(by, page) },
	{ "limit", 0, "LINES", CLI_TABLES, "lines of each text table; 0 for all",
	  TO(limit, page.limit) },
	{ "histogram", 0, NULL, CLI_HISTOGRAMS, "add histograms", TO(flag, page.histograms) },
	{ "with-summary", 'S', NULL, CLI_TOTALS, "add each class's totals", TO(flag, page.totals) },
	{ "format", 0, "FORMAT", CLI_PROFILE, "text, json, or folded for flame graphs",
	  TO(format, page) },
	{ "format", 0, "FORMAT", CLI_EXPORT, "perf", TO(export, exports) },
	{ "json", 0, NULL, CLI_JSON, "print JSON", TO(json, page) },
	{ "force", 'f', NULL, CLI_TRACE | CLI_INPUT, NULL, TO(nothing, page) },
	{ "verbose", 'v', NULL, CLI_ANY, "show libbpf's and the verifier's messages",
	  TO(flag, verbose) },
	{ "help", 'h', NULL, CLI_ANY, "print this help", TO(flag, help) },
	{ "version", 'V', NULL, CLI_ANY, NULL, TO(flag, version) },
	{ 0 },
};

#define OPTIONS (KT_COUNT(cli_options) - 1)

static int code_of(const struct cli_option *option)
{
	const struct cli_option *first = cli_options;

	while (strcmp(first->name, option->name) != 0)
		first++;
	return option->letter ? option->letter : NO_LETTER + (int)(first - cli_options);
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
	optind = 0;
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

static bool choose_source(struct cli_request *request, struct kt_error *error)
{
	const struct cli_command *command = request->command;

	request->chose_input = request->input;
	if (request->input && (request->argv || request->until_interrupt))
		return kt_fail(error, "-i reads a recording, and %s traces; give one of them",
			       request->argv ? "-- COMMAND" : "-b");
	request->live = !request->input && command->groups & CLI_TRACE &&
			(command->live || request->argv || request->until_interrupt ||
			 request->duration_ns || request->interval_ns);
	if (!request->live && !request->input)
		request->input = CLI_USUAL_FILE;
	if (command->groups & CLI_RECORD && !request->output)
		request->output = CLI_USUAL_FILE;
	if (request->live && request->filter.command_only && !request->argv)
		return kt_fail(error, "--command-only needs a program to run; add -- COMMAND");
	return !request->live || !(request->event || request->dumps) ||
	       kt_fail(error, "%s is for recordings; add -i FILE",
		       request->event ? "--event" : "-D");
}

static bool complete(struct cli_request *request, struct kt_error *error)
{
	const struct cli_command *command = request->command;
	char sort[CLI_CHOICES_MAX];

	if (request->argv && !(command->groups & CLI_TRACE))
		return kt_fail(error, "%s runs no program", command->name);
	if (!choose_source(request, error))
		return false;
	if (request->dumps) {
		request->command = &cli_dump;
		return true;
	}
	request->max_frames = MIN(request->max_frames, MOST_FRAMES);
	request->page.title = command->name;
	request->chose_classes = request->filter.classes;
	request->filter.classes = (request->filter.classes ?: command->classes) | command->vital;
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
