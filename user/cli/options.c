#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "cli/values.h"

/* What getopt_long() returns for the first option that has no letter. */
#define NO_LETTER 256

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
	struct option longs[CLI_OPTIONS_MAX] = { 0 };
	char letters[2 * CLI_OPTIONS_MAX + 3] = "-:", *end = letters + 2;
	int code;

	for (size_t i = 0; cli_options[i].name; i++) {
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
			if (!kt_vec_push(&request->words.list, optarg))
				return kt_no_memory(error);
			/* What follows a program is its own. */
			if (strncmp(words->command, cli_list.name, strlen(words->command)) != 0)
				return kt_fail(error,
					       "'%s' is no option; to run a program, put -- before "
					       "it",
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

const struct cli_command *cli_command_named(const char *word)
{
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		if (strlen(word) > 2 && !strncmp((*command)->name, word, strlen(word)))
			return *command;
	return NULL;
}

static bool find_command(struct cli_request *request, const char *word, struct kt_error *error)
{
	request->command = cli_command_named(word);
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
			 request->awaited || request->duration_ns || request->interval_ns);
	if (!request->live && !request->input)
		request->input = CLI_USUAL_FILE;
	if (command->groups & CLI_RECORD && !request->output)
		request->output = CLI_USUAL_FILE;
	if (request->live && request->filter.command_only && !request->argv)
		return kt_fail(error, "--command-only needs a program to run; add -- COMMAND");
	if (request->input && (request->awaited || request->sampling.paused || request->control ||
			       request->sampling.period || request->sampling.ring_bytes ||
			       request->sampling.targets.no_inherit))
		return kt_fail(error, "-c, -m, --control, --delay, --no-inherit and --wait-for are "
				      "for tracing; give -d, -b or -- COMMAND, and no -i");
	if (request->awaited && request->argv)
		return kt_fail(error, "--wait-for is for a program that something else starts; "
				      "leave it out, or -- COMMAND");
	return !request->live || !request->dumps ||
	       kt_fail(error, "-D is for recordings; add -i FILE");
}

static bool complete_sampling(struct cli_request *request, struct kt_error *error)
{
	struct kt_sampler_plan *sampling = &request->sampling;
	struct kt_error why;

	if (sampling->keep_copies && !sampling->copy_size)
		return kt_fail(error, "--keep-stacks keeps what --call-graph dwarf copies; add "
				      "that");
	if (request->live && request->filter.cgroup &&
	    (request->untraced || sampling->other_clock) && request->command != &cli_stat)
		return kt_fail(error, "samples get their cgroup from the tracing of kernel work, "
				      "which -k none and --clockid turn off");
	if (sampling->paused && !request->delay_ns && !request->control)
		return kt_fail(error, "--delay -1 waits for an order; add --control");
	sampling->may_pause = request->control || sampling->paused;
	sampling->specs = &request->specs;
	return !request->live || !request->events ||
	       kt_specs_parse(&request->specs, request->events, &why) ||
	       kt_fail(error, "--event: %.400s", why.text);
}

static bool complete(struct cli_request *request, struct kt_error *error)
{
	const struct cli_command *command = request->command;
	char sort[CLI_CHOICES_MAX];

	if (request->argv && !(command->groups & CLI_TRACE))
		return kt_fail(error, "%s runs no program", command->name);
	if (!choose_source(request, error) || !complete_sampling(request, error))
		return false;
	if (request->dumps) {
		request->command = &cli_dump;
		return true;
	}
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

	*request = (struct cli_request){ .sampling.stacks = true,
					 .page.least_percent = NAN,
					 .flight = { KT_UNKNOWN, KT_UNKNOWN, KT_UNKNOWN } };
	if (!split(&words, request, argc, argv, error) ||
	    (words.command && !find_command(request, words.command, error)))
		return false;
	kt_vec_each(given, &words.options)
		if (!take(request, given, error))
			return false;
	request->help |= argc <= 1;
	if (request->help || request->manual || request->version)
		return true;
	if (!request->command)
		return kt_fail(error, "name a command; ktoll --help lists them");
	return complete(request, error);
}

void cli_request_deinit(struct cli_request *request)
{
	kt_filter_deinit(&request->filter);
	kt_specs_deinit(&request->specs);
	kt_vec_free(&request->words.list);
	kt_vec_free(&request->flight.triggers.list);
	free(request->events);
}
