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
	fprintf(out, "  %-27s%s\n", spelling, option->help);
}

/* Breaks the text at its blanks, to fit. */
static void print_list(FILE *out, const char *label, const char *text)
{
	const size_t room = 80 - strlen(label) - 1;

	for (size_t length; *text; text += length + !!text[length], label = "") {
		length = strlen(text) <= room ?
				 strlen(text) :
				 (size_t)((const char *)memrchr(text, ' ', room) - text);
		fprintf(out, "%-7s %.*s\n", label, (int)length, text);
	}
}

void cli_print_help(FILE *out, const struct cli_command *command)
{
	char choices[CLI_CHOICES_MAX];

	if (!command) {
		print_commands(out);
		return;
	}
	fprintf(out, "ktoll %s: %s\n\nUsage: ktoll %s [OPTIONS]%s%s\n\n", command->name,
		command->job, command->name, command->words ?: "",
		command->groups & CLI_TRACE ? " [-- COMMAND [ARGUMENTS]]" : "");
	for (const struct cli_option *option = cli_options; option->name; option++)
		if (option->help && option->group & (command->groups | CLI_ANY))
			print_option(out, option);
	if (command->sort || command->by)
		fputc('\n', out);
	if (command->sort) {
		cli_sort_choices(command, choices);
		snprintf(choices + strlen(choices), sizeof(choices) - strlen(choices), " (%s)",
			 command->sort);
		print_list(out, "--sort:", choices);
	}
	if (command->by)
		print_list(out, "--by:  ", cli_by_choices(command, choices));
	fprintf(out, "\nExample: %s\n", command->example);
}
