/* Tries each thing that the views need, for real, and says what stands in the way. */
#include "base/text.h"
#include "cli/cli.h"
#include "view/json.h"

struct finding {
	const char *check;
	const char *status;
	const char *detail;
};

static const struct kt_field fields[] = {
	{ "check", "", offsetof(struct finding, check), KT_TEXT, KT_ALWAYS },
	{ "status", "", offsetof(struct finding, status), KT_TEXT, KT_ALWAYS },
	{ "detail", "", offsetof(struct finding, detail), KT_TEXT, KT_ALWAYS },
	{ 0 },
};

enum verdict { FINE, LIMITED, BROKEN };

struct visit {
	struct kt_table findings;
	struct kt_catalog catalog;
	struct kt_kallsyms kallsyms;
	size_t notes_taken;
	bool broken;
	bool out_of_memory;
};

static void visit_deinit(struct visit *visit)
{
	kt_table_deinit(&visit->findings);
	kt_catalog_deinit(&visit->catalog);
	kt_kallsyms_deinit(&visit->kallsyms);
}

static void find(struct visit *visit, const char *check, enum verdict verdict, const char *detail)
{
	static const char *const statuses[] = { "ok", "limited", "failed" };
	struct finding *finding = kt_table_reach(&visit->findings, visit->findings.count);

	detail = kt_intern_text(&visit->catalog.texts, detail);
	if (finding && detail)
		*finding = (struct finding){ check, statuses[verdict], detail };
	visit->out_of_memory |= !finding || !detail;
	visit->broken |= verdict == BROKEN;
}

static void find_notes(struct visit *visit, const char *check)
{
	const struct kt_intern *notes = &visit->catalog.notes;

	for (; visit->notes_taken < notes->strings.count; visit->notes_taken++)
		find(visit, check, LIMITED, kt_intern_at(notes, visit->notes_taken));
}

/* Runs a source for an instant. `*by_timer` tells how it sampled, if it did. */
static bool try_plan(struct visit *visit, const struct kt_live_plan *plan, bool *by_timer,
		     struct kt_error *error)
{
	struct kt_live *live = kt_live_create(plan, &visit->catalog, &visit->kallsyms, error);
	KT_CLEANUP(kt_tally_clear) struct kt_tally tally;
	bool ok;

	kt_tally_init(&tally);
	ok = live && kt_live_start(live, error) && kt_live_cut(live, true, &tally, error);
	if (ok)
		*by_timer = kt_sampling_find(&kt_live_sampler(live)->how, KT_ROLE_CLOCK) != KT_NONE;
	kt_live_destroy(live);
	return ok;
}

static void check_tracing(struct visit *visit)
{
	struct kt_live_plan plan = { .trace = true,
				     .probes = { .needs = KT_NEED_ALL, .stream = true } };
	struct kt_error error;

	if (try_plan(visit, &plan, &(bool){ 0 }, &error))
		find(visit, "tracing", FINE, "the BPF programs load, attach and run");
	else
		find(visit, "tracing", BROKEN, error.text);
	find_notes(visit, "tracing");
}

static void check_sampling(struct visit *visit, const struct kt_sampler_plan *wanted)
{
	struct kt_live_plan plan = { .sample = true, .sampling = *wanted };
	struct kt_error error;
	bool by_timer;

	if (!try_plan(visit, &plan, &by_timer, &error)) {
		find(visit, "sampling", BROKEN, error.text);
		plan.sampling.targets.command = getpid();
		if (try_plan(visit, &plan, &by_timer, &error))
			find(visit, "sampling", LIMITED, "profile -- COMMAND works");
	} else if (!by_timer) {
		find(visit, "sampling", FINE, "CPU cycles, on every CPU");
	} else {
		find(visit, "sampling", LIMITED,
		     "there is no hardware PMU, so ktoll samples cpu-clock, which cannot look "
		     "inside "
		     "a hard IRQ; their time is inferred. In a VM, turn on the virtual PMU");
	}
	find_notes(visit, "sampling");
}

static void check_names(struct visit *visit)
{
	struct kt_error error;

	if (kt_kallsyms_load(&visit->kallsyms, &error))
		find(visit, "names", FINE, "/proc/kallsyms names the kernel's functions");
	else
		find(visit, "names", LIMITED, error.text);
}

static bool print(const struct kt_page *page, const struct visit *visit)
{
	char detail[KT_TEXT_MAX];

	if (page->format == KT_FORMAT_JSON)
		return kt_json_bare_head(page) && kt_json_table(page, "checks", &visit->findings) &&
		       kt_json_end(page);
	for (size_t i = 0; i < visit->findings.count; i++) {
		const struct finding *finding = kt_table_line(&visit->findings, i);

		kt_text_printable(detail, finding->detail, "", KT_NO_LIMIT);
		fprintf(page->out, "%-10s%-9s%s\n", finding->check, finding->status, detail);
	}
	return true;
}

static int run(struct cli_request *request)
{
	KT_CLEANUP(visit_deinit)
	struct visit visit = { .findings = KT_TABLE_OF(struct finding, fields) };

	check_tracing(&visit);
	check_sampling(&visit, &request->sampling);
	check_names(&visit);
	if (visit.out_of_memory || !print(&request->page, &visit)) {
		cli_say("out of memory");
		return CLI_FAILED;
	}
	return visit.broken ? CLI_FAILED : CLI_DONE;
}

const struct cli_command cli_doctor = {
	.name = "doctor",
	.job = "what this host allows, and the fix for what it does not",
	.example = "sudo ktoll doctor",
	.topic = "kernels",
	.groups = CLI_JSON,
	.run = run,
};
