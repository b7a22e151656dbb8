/* One table of options, from which both the parser and the help come. */
#ifndef KT_CLI_OPTIONS_H
#define KT_CLI_OPTIONS_H

#include "cli/cli.h"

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
};

#define CLI_OPTIONS_MAX 128

/* It ends with a NULL name. */
extern const struct cli_option cli_options[];

/* Any failure is one of usage. The request points into argv. */
bool cli_parse(struct cli_request *request, int argc, char **argv, struct kt_error *error);
void cli_request_deinit(struct cli_request *request);

void cli_print_help(FILE *out, const struct cli_command *command);

#endif
