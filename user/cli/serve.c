#include <signal.h>

#include "cli/cli.h"
#include "serve/address.h"
#include "serve/exporter.h"

#define USUAL_MAX_CGROUPS 1024

/* What the user has been told. */
struct told {
	size_t notes;
	struct kt_error trouble;
};

static void tell_news(const struct kt_exporter *exporter, struct told *told)
{
	const struct kt_intern *notes = &exporter->catalog.notes;
	const char *trouble = exporter->trouble.text;

	while (told->notes < notes->strings.count)
		cli_say("note: %s", (const char *)kt_intern_at(notes, told->notes++));
	if (!strcmp(trouble, told->trouble.text))
		return;
	if (*trouble)
		cli_say("scrapes fail until the tables can be read: %s", trouble);
	else
		cli_say("the tables can be read again");
	told->trouble = exporter->trouble;
}

static bool serve(struct kt_exporter *exporter, int listener, const union kt_address *address,
		  struct kt_error *error)
{
	struct kt_http_source source = kt_exporter_source(exporter);
	struct kt_http *http = kt_http_create(listener, &source, error);
	char text[KT_ADDRESS_TEXT];
	struct told told = { 0 };
	bool ok = http;

	if (ok)
		cli_say("serving http://%s/metrics to %s; Ctrl-C stops",
			kt_address_format(address, text),
			kt_address_is_loopback(address) ? "this host only" :
							  "whoever can reach it");
	while (ok && !cli_interrupted()) {
		kt_exporter_poll(exporter);
		tell_news(exporter, &told);
		ok = kt_http_serve(http, kt_live_period(exporter->live), error);
	}
	kt_http_destroy(http);
	return ok;
}

static int run(struct cli_request *request)
{
	KT_AUTO_CLOSE int listener = -1;
	struct kt_exporter exporter;
	union kt_address address;
	struct kt_error error;
	bool ok;

	if (!kt_address_parse(&address, request->listen ?: "localhost", &error)) {
		cli_say("--listen: %s", error.text);
		return CLI_USAGE;
	}
	cli_allow_many_files();
	cli_catch_interrupts();
	signal(SIGPIPE, SIG_IGN);
	listener = kt_address_listen(&address, &error);
	if (listener < 0) {
		cli_say("%s", error.text);
		return CLI_FAILED;
	}
	ok = kt_exporter_init(&exporter, request->max_cgroups ?: USUAL_MAX_CGROUPS, KTOLL_VERSION,
			      &error) &&
	     serve(&exporter, listener, &address, &error);
	if (!ok)
		cli_say("%s", error.text);
	kt_exporter_deinit(&exporter);
	return ok ? CLI_DONE : CLI_FAILED;
}

const struct cli_command cli_serve = {
	.name = "serve",
	.job = "counters and histograms for Prometheus, over HTTP",
	.example = "sudo ktoll serve --listen 127.0.0.1:9477",
	.topic = "serve",
	.groups = CLI_SERVE,
	.run = run,
};
