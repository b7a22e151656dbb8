#include "cli/options.h"
#include "cli/values.h"

static void print_commands(FILE *out)
{
	fputs("ktoll shows " CLI_JOB ".\n\nUsage: ktoll " CLI_USAGE_LINE "\n\n", out);
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		fprintf(out, "  %-10s%s\n", (*command)->name, (*command)->job);
	fputs("\n" CLI_SOURCES "\nktoll COMMAND --help lists a command's options.\n\n"
	      "Start with: sudo ktoll summary -d 5\n",
	      out);
}

const struct cli_option *cli_next_option(const struct cli_option *after,
					 const struct cli_command *command)
{
	for (const struct cli_option *option = after ? after + 1 : cli_options; option->name;
	     option++)
		if (option->help && (!command || option->group & (command->groups | CLI_ANY)))
			return option;
	return NULL;
}

const char *cli_spell(const struct cli_option *option, char out[CLI_CHOICES_MAX])
{
	snprintf(out, CLI_CHOICES_MAX, "%c%c%c --%s%s%s", option->letter ? '-' : ' ',
		 option->letter ? option->letter : ' ', option->letter ? ',' : ' ', option->name,
		 option->value ? " " : "", option->value ?: "");
	return out;
}

const char *cli_usage(const struct cli_command *command, char out[CLI_CHOICES_MAX])
{
	snprintf(out, CLI_CHOICES_MAX, "[OPTIONS]%s%s", command->words ?: "",
		 command->groups & CLI_TRACE ? " [-- COMMAND [ARGUMENTS]]" : "");
	return out;
}

const char *cli_option_choices(const struct cli_command *command, const struct cli_option *option,
			       char out[CLI_CHOICES_MAX])
{
	if (command && option->take == cli_take_sort)
		return cli_sort_choices(command, out);
	if (command && option->take == cli_take_by)
		return cli_by_choices(command, out);
	snprintf(out, CLI_CHOICES_MAX, "%s", option->choices ?: "");
	return out;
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
	fprintf(out, "ktoll %s: %s\n\nUsage: ktoll %s %s\n\n", command->name, command->job,
		command->name, cli_usage(command, choices));
	cli_each_option(option, command)
		fprintf(out, "  %-27s%s\n", cli_spell(option, choices), option->help);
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
