#include "serve/exporter.h"

#include "base/file.h"
#include "serve/metrics.h"

#define READ_EVERY (5 * KT_SECOND)
/* The catalog's cgroups are named anew this often, or when this many of them are dead. */
#define FORGET_EVERY (60 * KT_SECOND)
#define FORGET_DEAD 512

struct survey {
	struct kt_intern paths;
	bool bad;
};

bool kt_exporter_init(struct kt_exporter *exporter, uint32_t max_cgroups, const char *version,
		      struct kt_error *error)
{
	const struct kt_live_plan plan = {
		.trace = true,
		.probes = { .needs = KT_NEED_ALL & ~KT_NEED_TURNS, .cgroups_only = true },
	};

	*exporter = (struct kt_exporter){ version, .started = kt_clock(CLOCK_REALTIME) };
	kt_totals_init(&exporter->totals, max_cgroups);
	exporter->live = kt_live_create(&plan, &exporter->catalog, &exporter->kallsyms, error);
	exporter->last_forgetting = kt_now();
	return exporter->live && kt_live_start(exporter->live, error);
}

void kt_exporter_deinit(struct kt_exporter *exporter)
{
	kt_live_destroy(exporter->live);
	kt_totals_deinit(&exporter->totals);
	kt_kallsyms_deinit(&exporter->kallsyms);
	kt_catalog_deinit(&exporter->catalog);
}

static void note_alive(void *context, const char *path)
{
	struct survey *survey = context;

	survey->bad |= !kt_intern_text(&survey->paths, path);
}

static bool add_up(struct kt_exporter *exporter, const struct kt_tally *tally)
{
	struct survey survey = { 0 };
	bool ok;

	kt_live_each_cgroup(exporter->live, note_alive, &survey);
	ok = !survey.bad &&
	     kt_totals_add(&exporter->totals, tally, &exporter->catalog, &survey.paths);
	kt_intern_clear(&survey.paths);
	return ok;
}

static bool take_reading(struct kt_exporter *exporter)
{
	KT_CLEANUP(kt_tally_clear) struct kt_tally tally;
	uint64_t now = exporter->last_reading = kt_now();

	kt_tally_init(&tally);
	if (!kt_live_cut(exporter->live, false, &tally, &exporter->trouble))
		return false;
	if (!add_up(exporter, &tally))
		return kt_no_memory(&exporter->trouble);
	if (exporter->catalog.cgroups.strings.count > exporter->totals.live_cgroups + FORGET_DEAD ||
	    now - exporter->last_forgetting > FORGET_EVERY) {
		kt_live_forget_cgroups(exporter->live);
		exporter->last_forgetting = now;
	}
	*exporter->trouble.text = '\0';
	return true;
}

void kt_exporter_poll(struct kt_exporter *exporter)
{
	bool is_due = *exporter->trouble.text || kt_live_is_crowded(exporter->live) ||
		      kt_now() - exporter->last_reading >= READ_EVERY;

	if (!is_due || take_reading(exporter))
		kt_live_poll(exporter->live, &exporter->trouble);
}

static void add_one(struct kt_sheet *sheet, const char *name, const char *type, const char *help,
		    uint64_t value)
{
	kt_sheet_family(sheet, name, type, help);
	kt_sheet_add(sheet, KT_NO_LABELS, KT_NO_LABELS, value);
}

static void add_own_cost(struct kt_sheet *sheet, const struct kt_exporter *exporter)
{
	KT_AUTO_FREE char *sizes = kt_read_text("/proc/self/statm");
	const char *resident = sizes ? strchr(sizes, ' ') : NULL;
	uint64_t run_ns = kt_live_run_ns(exporter->live);

	add_one(sheet, "process_start_time_seconds", "gauge",
		"When ktoll started, since the epoch.", exporter->started);
	add_one(sheet, "process_cpu_seconds_total", "counter",
		"ktoll's CPU time, without its probes'.", kt_clock(CLOCK_PROCESS_CPUTIME_ID));
	if (resident)
		add_one(sheet, "process_resident_memory_bytes", "gauge",
			"ktoll's resident memory, with the BPF tables that it maps.",
			strtoull(resident, NULL, 10) * getpagesize());
	add_one(sheet, "ktoll_bpf_memory_bytes", "gauge", "Kernel memory of ktoll's BPF tables.",
		kt_live_memory(exporter->live));
	if (run_ns)
		add_one(sheet, "ktoll_probe_seconds_total", "counter",
			"Time in ktoll's probes while kernel.bpf_stats_enabled was set.", run_ns);
	kt_sheet_family(sheet, "ktoll_build_info", "gauge", "ktoll's version.");
	kt_sheet_add(sheet, kt_sheet_label(sheet, "version", exporter->version), KT_NO_LABELS, 1);
}

static bool is_healthy(void *context, struct kt_error *error)
{
	const struct kt_exporter *exporter = context;

	*error = exporter->trouble;
	return !*error->text;
}

static bool scrape(void *context, struct kt_sheet *sheet, struct kt_error *error)
{
	struct kt_exporter *exporter = context;

	if (!take_reading(exporter))
		return is_healthy(exporter, error);
	kt_metrics_add(sheet, &exporter->totals);
	add_own_cost(sheet, exporter);
	add_one(sheet, "ktoll_scrape_duration_seconds", "gauge",
		"How long it took to read the tables and gather these figures.",
		kt_now() - exporter->last_reading);
	if (sheet->bad)
		return kt_no_memory(error);
	kt_totals_mark_shown(&exporter->totals, kt_now());
	return true;
}

struct kt_http_source kt_exporter_source(struct kt_exporter *exporter)
{
	return (struct kt_http_source){ scrape, is_healthy, exporter };
}
