/* The parsers of options' values. Each may cut up `value`, and keep pointers into it. */
#ifndef KT_CLI_VALUES_H
#define KT_CLI_VALUES_H

#include "cli/cli.h"

typedef bool cli_taker(struct cli_request *request, void *member, char *value,
		       struct kt_error *error);

cli_taker cli_take_flag, cli_take_nothing, cli_take_text, cli_take_folder, cli_take_count,
	cli_take_limit, cli_take_duration, cli_take_period, cli_take_window, cli_take_cpus,
	cli_take_ids, cli_take_cgroup, cli_take_classes, cli_take_sort, cli_take_by, cli_take_json,
	cli_take_format, cli_take_size, cli_take_whole;

cli_taker cli_take_events, cli_take_call_graph, cli_take_frequency, cli_take_sample_period,
	cli_take_ring, cli_take_clock, cli_take_branches, cli_take_milliseconds, cli_take_delay,
	cli_take_patterns, cli_take_excluded, cli_take_tree, cli_take_percent, cli_take_children,
	cli_take_per_cpu, cli_take_per_thread;

/* The parsers share one signature, and few need all of it. */
#define TAKER(name)                                                                  \
	bool cli_take_##name(struct cli_request *request, void *member, char *value, \
			     struct kt_error *error)

#define CLI_SEPARATORS ", \t\r\n"
#define each_word(word, list)                                                   \
	for (char *rest_, *word = strtok_r(list, CLI_SEPARATORS, &rest_); word; \
	     word = strtok_r(NULL, CLI_SEPARATORS, &rest_))

bool cli_has_words(const char *value, struct kt_error *error);
/* The bit that a word of --by stands for, or 0. */
unsigned int cli_by_named(const char *word);

/* Room for a list of an option's choices. */
#define CLI_CHOICES_MAX 256

void cli_add_choice(char out[CLI_CHOICES_MAX], const char *choice);
/* Each writes the words that the command takes, and returns `out`. */
const char *cli_sort_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX]);
const char *cli_by_choices(const struct cli_command *command, char out[CLI_CHOICES_MAX]);

#endif
