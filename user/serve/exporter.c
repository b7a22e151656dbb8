#include "serve/exporter.h"

#include "base/file.h"
#include "serve/metrics.h"

#define READ_EVERY (5 * KT_SECOND)
#define RENAME_EVERY (60 * KT_SECOND)
#define MOST_DEAD 2048

struct survey {
	struct kt_intern paths;
	bool bad;
};

bool kt_exporter_init(struct kt_exporter *exporter, uint32_t max_cgroups, const char *version,
		      struct kt_error *error)
{
	const struct kt_live_plan plan = {
		.trace = true,
		.probes = { .needs = KT_NEED_ALL & ~KT_NEED_TURNS, .no_threads = true },
	};

	*exporter = (struct kt_exporter){ version, .started = kt_clock(CLOCK_REALTIME) };
	kt_totals_init(&exporter->totals, max_cgroups);
	exporter->live = kt_live_create(&plan, &exporter->catalog, &exporter->kallsyms, error);
	exporter->last_renaming = kt_now();
	return exporter->live && kt_live_start(exporter->live, error);
}

void kt_exporter_deinit(struct kt_exporter *exporter)
{
	kt_live_destroy(exporter->live);
	kt_totals_deinit(&exporter->totals);
	kt_kallsyms_deinit(&exporter->kallsyms);
	kt_catalog_deinit(&exporter->catalog);
}

static void survey_deinit(struct survey *survey)
{
	kt_intern_clear(&survey->paths);
}

static void note_alive(void *context, const char *path)
{
	struct survey *survey = context;

	survey->bad |= !kt_intern_text(&survey->paths, path);
}

static bool take_reading(struct kt_exporter *exporter)
{
	KT_CLEANUP(survey_deinit) struct survey alive = { 0 };
	KT_CLEANUP(kt_tally_clear) struct kt_tally tally;

	exporter->last_reading = kt_now();
	kt_tally_init(&tally);
	if (!kt_live_cut(exporter->live, false, &tally, &exporter->trouble))
		return false;
	kt_live_each_cgroup(exporter->live, note_alive, &alive);
	if (alive.bad ||
	    !kt_totals_add(&exporter->totals, &tally, &exporter->catalog, &alive.paths))
		return kt_no_memory(&exporter->trouble);
	*exporter->trouble.text = '\0';
	return true;
}

/* A runtime may write a container's name only after it has started, so each gets two more tries. */
static bool should_rename(const struct kt_exporter *exporter)
{
	size_t known = exporter->catalog.cgroups.strings.count;

	return known > exporter->totals.live_cgroups + MOST_DEAD ||
	       ((known > exporter->renamed || exporter->renamed_newcomers) &&
		kt_now() - exporter->last_renaming > RENAME_EVERY);
}

/* Rids the catalog of the dead. That reads files for each of the living, so no scrape does it. */
static void rename_cgroups(struct kt_exporter *exporter)
{
	KT_CLEANUP(survey_deinit) struct survey alive = { 0 };

	exporter->renamed_newcomers = exporter->catalog.cgroups.strings.count > exporter->renamed;
	kt_live_forget_cgroups(exporter->live);
	kt_live_each_cgroup(exporter->live, note_alive, &alive);
	exporter->renamed = exporter->catalog.cgroups.strings.count;
	exporter->last_renaming = kt_now();
}

void kt_exporter_poll(struct kt_exporter *exporter)
{
	bool renames = should_rename(exporter);

	if ((renames || *exporter->trouble.text || kt_live_is_crowded(exporter->live) ||
	     kt_now() - exporter->last_reading >= READ_EVERY) &&
	    !take_reading(exporter))
		return;
	if (renames)
		rename_cgroups(exporter);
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
