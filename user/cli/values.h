/* The parsers of options' values. Each may cut up `value`, and keep pointers into it. */
#ifndef KT_CLI_VALUES_H
#define KT_CLI_VALUES_H

#include "cli/cli.h"

typedef bool cli_taker(struct cli_request *request, void *member, char *value,
		       struct kt_error *error);

cli_taker cli_take_flag, cli_take_nothing, cli_take_text, cli_take_count, cli_take_limit,
	cli_take_duration, cli_take_period, cli_take_window, cli_take_cpus, cli_take_ids,
	cli_take_cgroup, cli_take_classes, cli_take_sort, cli_take_by, cli_take_json,
	cli_take_format, cli_take_size, cli_take_export, cli_take_call_graph;

/* Room for a list of an option's choices. */
#define CLI_CHOICES_MAX 256

/* Each writes the words that the command takes, and returns `out`. */
const char *cli_sort_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX]);
const char *cli_by_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX]);

#endif
