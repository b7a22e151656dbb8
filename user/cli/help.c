#include "cli/options.h"
#include "cli/values.h"

static void print_commands(FILE *out)
{
	fputs("ktoll shows the toll that the kernel takes from each CPU.\n\n"
	      "Usage: ktoll COMMAND [OPTIONS] [-- PROGRAM [ARGUMENTS]]\n\n",
	      out);
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->job);
	fputs("\nA view traces for -d SECONDS, until Ctrl-C with -b, or while a program runs.\n"
	      "With -i FILE it reads a recording: ktoll's, perf's, hiperf's or simpleperf's.\n"
	      "ktoll COMMAND --help lists a command's options.\n\n"
	      "Start with: sudo ktoll summary -d 5\n",
	      out);
}

static void print_option(FILE *out, const struct cli_option *option)
{
	char spelling[64];

	snprintf(spelling, sizeof(spelling), "%c%c%c --%s %s", option->letter ? '-' : ' ',
		 option->letter ? option->letter : ' ', option->letter ? ',' : ' ', option->name,
		 option->value ? option->value : "");
	fprintf(out, "  %-26s%s\n", spelling, option->help);
}

void cli_print_help(FILE *out, const struct cli_command *command)
{
	char choices[CLI_CHOICES_MAX];

	if (!command) {
		print_commands(out);
		return;
	}
	fprintf(out, "ktoll %s: %s\n\nUsage: ktoll %s [OPTIONS]%s\n\n", command->name, command->job,
		command->name, command->groups & CLI_TRACE ? " [-- COMMAND [ARGUMENTS]]" : "");
	for (const struct cli_option *option = cli_options; option->name; option++)
		if (option->help && option->group & (command->groups | CLI_ANY))
			print_option(out, option);
	if (command->sort)
		fprintf(out, "\n--sort: %s (%s)\n", cli_sort_choices(command, choices),
			command->sort);
	if (command->by)
		fprintf(out, "--by:   %s\n", cli_by_choices(command, choices));
	fprintf(out, "\nExample: %s\n", command->example);
}
