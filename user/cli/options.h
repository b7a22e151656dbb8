/* One table of options, from which the parser, the help, the manual pages and completion come. */
#ifndef KT_CLI_OPTIONS_H
#define KT_CLI_OPTIONS_H

#include "cli/values.h"

struct cli_option {
	const char *name;
	char letter;
	const char *value; /* What help calls its value; NULL if it takes none. */
	unsigned int group;
	const char *help; /* NULL for another spelling of an option, or one that does nothing. */
	/* Parses the value into the member of the request at `offset`. */
	bool (*take)(struct cli_request *request, void *member, char *value,
		     struct kt_error *error);
	size_t offset;
	const char *choices; /* Words that its value may be, if help names them too. */
};

#define CLI_JOB "the toll that the kernel takes from each CPU"
#define CLI_USAGE_LINE "COMMAND [OPTIONS] [-- PROGRAM [ARGUMENTS]]"
#define CLI_SOURCES                                                                      \
	"A view traces for -d SECONDS, until Ctrl-C with -b, or while a program runs.\n" \
	"With -i FILE it reads a recording: ktoll's, perf's, hiperf's or simpleperf's."

#define CLI_OPTIONS_MAX 128

/* It ends with a NULL name. */
extern const struct cli_option cli_options[];

/* Any failure is one of usage. The request points into argv. */
bool cli_parse(struct cli_request *request, int argc, char **argv, struct kt_error *error);
void cli_request_deinit(struct cli_request *request);

/* By its name, or by three letters or more of it; or NULL. */
const struct cli_command *cli_command_named(const char *word);

/* Those that the command's help shows. With no command, those of any. */
#define cli_each_option(option, command)                                               \
	for (const struct cli_option *option = cli_next_option(NULL, command); option; \
	     option = cli_next_option(option, command))
const struct cli_option *cli_next_option(const struct cli_option *after,
					 const struct cli_command *command);

/* Each writes into `out` and returns it: "-d, --duration SECONDS"; what follows the command. */
const char *cli_spell(const struct cli_option *option, char out[CLI_CHOICES_MAX]);
const char *cli_usage(const struct cli_command *command, char out[CLI_CHOICES_MAX]);
/* The same for the words that its value may be, of which there may be none. */
const char *cli_option_choices(const struct cli_command *command, const struct cli_option *option,
			       char out[CLI_CHOICES_MAX]);

/* With no command, each gives the overview. */
void cli_print_help(FILE *out, const struct cli_command *command);
void cli_print_manual(FILE *out, const struct cli_command *command);
/* Prints what the last word may become. Its exit status is failure where that is a file's name. */
int cli_complete(int count, char **words);

#endif
