#include "cli/cli.h"

static int run(struct cli_request *request)
{
	(void)request;
	cli_say("serve is not built yet");
	return CLI_FAILED;
}

const struct cli_command cli_serve = {
	.name = "serve",
	.job = "counters and histograms for Prometheus, over HTTP",
	.example = "sudo ktoll serve --listen 127.0.0.1:9477",
	.groups = CLI_SERVE,
	.run = run,
};
