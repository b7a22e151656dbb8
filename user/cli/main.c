#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/ioctl.h>

#include "cli/options.h"

#define USUAL_WIDTH 80

static void fit_to_stdout(struct kt_page *page)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size;

	page->out = stdout;
	page->width = KT_NO_LIMIT;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return;
	page->width = size.ws_col ? size.ws_col : USUAL_WIDTH;
	page->colour = !no_colour || !*no_colour;
}

/* Else a file would get the number of a closed stream, and the stream's text. */
static void fill_closed_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

static int run(struct cli_request *request)
{
	if (request->help) {
		cli_print_help(stdout, request->command);
		return CLI_DONE;
	}
	if (request->manual) {
		cli_print_manual(stdout, request->command);
		return CLI_DONE;
	}
	if (request->version) {
		puts("ktoll " KTOLL_VERSION);
		return CLI_DONE;
	}
	if (!request->verbose)
		libbpf_set_print(NULL);
	fit_to_stdout(&request->page);
	return request->command->run(request);
}

int main(int argc, char **argv)
{
	KT_CLEANUP(cli_request_deinit) struct cli_request request = { 0 };
	struct kt_error error;
	int status;

	fill_closed_streams();
	setlocale(LC_CTYPE, "C.UTF-8");
	if (argc > 1 && !strcmp(argv[1], "__complete"))
		return cli_complete(argc - 2, argv + 2);
	if (!cli_parse(&request, argc, argv, &error)) {
		cli_say("%s", error.text);
		return CLI_USAGE;
	}
	status = run(&request);
	if (!ferror(stdout) && fflush(stdout) && errno != EPIPE) {
		cli_say("cannot write the output: %m");
		return CLI_FAILED;
	}
	return status;
}
