/* Manual pages, in roff, from the table of options. */
#include "cli/options.h"
#include "cli/values.h"

/* A line of text, which roff takes for no request, and whose hyphens can be pasted. */
static void print_text(FILE *out, const char *text)
{
	fputs("\\&", out);
	for (; *text; text++)
		if (*text == '-')
			fputs("\\-", out);
		else if (*text == '\'')
			fputs("\\(aq", out);
		else
			fputc(*text, out);
	fputc('\n', out);
}

static void print_head(FILE *out, const char *name, const char *job)
{
	fprintf(out,
		".TH ktoll%1$s%2$s 1 \"\" \"ktoll " KTOLL_VERSION "\"\n.nh\n.SH "
		"NAME\nktoll%1$s%2$s \\- ",
		*name ? "\\-" : "", name);
	print_text(out, job);
}

static void print_foot(FILE *out, const char *example, const char *page)
{
	fputs(".SH EXAMPLE\n.nf\n", out);
	print_text(out, example);
	fprintf(out,
		".fi\n.SH EXIT STATUS\n0 when done, 1 on failure, 2 for bad usage, or that of a "
		"program that ktoll ran and that failed.\n"
		".SH SEE ALSO\n.I share/doc/ktoll/%s\nunder ktoll's prefix has the details.\n.PP\n",
		page);
}

static void print_overview(FILE *out)
{
	print_head(out, "", CLI_JOB);
	fputs(".SH SYNOPSIS\n.B ktoll\n", out);
	print_text(out, CLI_USAGE_LINE);
	fputs(".SH DESCRIPTION\n", out);
	print_text(out, CLI_SOURCES);
	fputs(".PP\nTracing needs Linux 5.10 or later with BTF, and root or CAP_BPF and "
	      "CAP_PERFMON.\nReading a recording needs no privilege.\n.SH COMMANDS\n",
	      out);
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		fprintf(out, ".TP\n.BR ktoll\\-%s (1)\n", (*command)->name);
		print_text(out, (*command)->job);
	}
	fputs(".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nturns colour off\n", out);
	print_foot(out, cli_summary.example, "docs/recipes.md");
	fputs(".BR perf (1)\n", out);
}

static void print_option(FILE *out, const struct cli_command *command,
			 const struct cli_option *option)
{
	char text[CLI_CHOICES_MAX];

	fputs(".TP\n.B ", out);
	print_text(out, cli_spell(option, text) + (option->letter ? 0 : 4));
	print_text(out, option->help);
	if (option->choices || !*cli_option_choices(command, option, text))
		return;
	fputs(".br\n", out);
	print_text(out, text);
}

void cli_print_manual(FILE *out, const struct cli_command *command)
{
	char text[CLI_CHOICES_MAX];

	if (!command) {
		print_overview(out);
		return;
	}
	print_head(out, command->name, command->job);
	fprintf(out, ".SH SYNOPSIS\n.B ktoll %s\n", command->name);
	print_text(out, cli_usage(command, text));
	fputs(".SH OPTIONS\n", out);
	cli_each_option(option, command)
		print_option(out, command, option);
	snprintf(text, sizeof(text), "docs/%s.md", command->topic ?: "commands");
	print_foot(out, command->example, text);
	fputs(".BR ktoll (1)\n", out);
}
