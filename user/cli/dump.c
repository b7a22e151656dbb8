#include "view/dump.h"

#include <inttypes.h>

#include "cli/cli.h"

static int run(struct cli_request *request)
{
	struct kt_error error;
	struct kt_file *file = kt_file_open(request->input, NULL, &error);
	struct kt_emit emit;
	bool ok = file;

	kt_emit_init(&emit, request->page.out, request->page.format == KT_FORMAT_JSON);
	if (ok && (request->header || !request->stats))
		kt_dump_header(&emit, file);
	if (ok && (request->stats || !request->header))
		ok = (request->stats ? kt_dump_stats : kt_dump_records)(&emit, file, &error);
	if (!kt_emit_flush(&emit) && ok)
		ok = kt_no_memory(&error);
	if (!ok)
		cli_blame_input(request, &error);
	else if (kt_file_cut(file))
		cli_say("note: " KT_CUT_SHORT, kt_file_cut(file));
	kt_file_close(file);
	if (ok && !cli_flush(request->page.out, &error))
		ok = !*error.text;
	if (!ok)
		cli_say("%s", error.text);
	return ok ? CLI_DONE : CLI_FAILED;
}

const struct cli_command cli_dump = {
	.name = "dump",
	.job = "a recording's header and records, as they lie in the file",
	.example = "ktoll dump -i perf.data --stats",
	.topic = "recordings",
	.groups = CLI_INPUT | CLI_DUMP | CLI_JSON,
	.run = run,
};
