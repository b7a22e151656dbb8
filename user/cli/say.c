/* Messages, and the end of the output. */
#include <errno.h>
#include <stdarg.h>

#include "base/text.h"
#include "cli/cli.h"
#include "tui/terminal.h"

void cli_say(const char *format, ...)
{
	char text[KT_TEXT_MAX], safe[KT_TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	kt_text_printable(safe, text, "", KT_NO_LIMIT);
	kt_terminal_leave();
	fprintf(stderr, "ktoll: %s\n", safe);
}

const char *cli_input_name(const struct cli_request *request)
{
	return strcmp(request->input, "-") ? request->input : "stdin";
}

void cli_blame_input(const struct cli_request *request, struct kt_error *error)
{
	struct kt_error cause = *error;

	if (!request->chose_input && access(request->input, F_OK))
		kt_error_set(error, "there is no %s here; name a recording with -i FILE%s",
			     request->input,
			     request->command->groups & CLI_TRACE ? ", or trace with -d SECONDS, "
								    "with -b until Ctrl-C, or with "
								    "-- COMMAND" :
								    "");
	else
		kt_error_set(error, "%.150s: %.350s", cli_input_name(request), cause.text);
}

bool cli_flush(FILE *out, struct kt_error *error)
{
	/* A write that failed earlier has left no errno behind, so this makes one fail now. */
	if (ferror(out))
		fputc('\n', out);
	if (!fflush(out) && !ferror(out))
		return true;
	return errno == EPIPE ? kt_fail(error, "%s", "") :
				kt_fail(error, "cannot write the output: %m");
}
