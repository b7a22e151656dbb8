/* The storm view: a section for each storm, or a line to say that there is none. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/units.h"
#include "view/html.h"
#include "view/json.h"
#include "view/storms.h"
#include "view/text.h"

#define LINES 5
#define STORMS 5

#define TASK_COLUMNS             \
	{ "pid", 3 }, { "tid" }, \
	{                        \
		"comm"           \
	}
#define TIME_COLUMNS                \
	{ "count" }, { "self_ns" }, \
	{                           \
		"percent", 1        \
	}
#define LOSS_COLUMNS                                                           \
	{ "lost_ns" }, { "toll_ns", 2 }, { "behind_ns", 2 }, { "percent", 1 }, \
	{                                                                      \
		"share"                                                        \
	}

static const struct {
	const char *key;
	const char *heading; /* NULL if text does not show it as a table. */
	struct kt_text_column columns[10];
} parts[KT_STORM_PARTS] = {
	{ "handlers", "Handlers", { { "title" }, TIME_COLUMNS, { "handled" } } },
	{ "cpus", "CPUs hit", { { "cpu" }, TIME_COLUMNS, { "peak_percent" } } },
	{ "timeline" },
	{ "callbacks", "Callbacks", { { "function" }, { "via", 2 }, TIME_COLUMNS } },
	{ "polls", "NAPI polls", { { "device" }, { "count" }, { "packets" } } },
	{ "senders",
	  "Sent by",
	  { TASK_COLUMNS,
	    { "title" },
	    { "function" },
	    { "count" },
	    { "share", 1 },
	    { "cgroup_name", 4 } } },
	{ "causes", "Caused by", { TASK_COLUMNS, TIME_COLUMNS, { "cgroup_name", 4 } } },
	{ "set_off", "What it set off", { { "class", 2 }, { "title" }, TIME_COLUMNS } },
	{ "woken", "Tasks that it woke", { TASK_COLUMNS, { "count" }, { "cgroup_name", 4 } } },
	{ "functions",
	  "Hottest functions",
	  { { "work", 2 }, { "count", 1 }, { "share" }, { "function" } } },
	{ "tasks", "Who paid", { TASK_COLUMNS, LOSS_COLUMNS, { "cgroup_name", 4 } } },
	{ "cgroups", "Which cgroups paid", { { "cgroup_name" }, LOSS_COLUMNS } },
	{ "advice" },
};

static __attribute__((format(printf, 2, 3))) void say(const struct kt_page *page,
						      const char *format, ...)
{
	char text[KT_TEXT_MAX], safe[KT_TEXT_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (page->format == KT_FORMAT_HTML)
		return kt_html_element(page->out, "pre", text);
	kt_text_printable(safe, text, "", KT_NO_LIMIT);
	fprintf(page->out, "%s\n", safe);
}

#define DURATION(ns) kt_format_duration((char[KT_NUMBER_MAX]){ 0 }, ns)

static void print_timeline(const struct kt_page *page, const struct kt_storm *storm)
{
	static const char heights[] = "_.:-=+*#";
	const struct kt_table *steps = &storm->parts[KT_PART_TIMELINE];
	const struct kt_storm_line *lines = kt_table_line(steps, 0);
	char graph[KT_SOURCE_STEPS + 1] = "";
	uint64_t most = 1;

	for (size_t i = 0; i < steps->count; i++)
		most = MAX(most, lines[i].count);
	for (size_t i = 0; i < steps->count; i++)
		graph[i] = heights[(lines[i].count * (sizeof(heights) - 2) + most - 1) / most];
	say(page, "rate      %.0f/s on average; %.0f/s in the busiest step of %s", storm->rate,
	    storm->peak_rate, DURATION(storm->step_ns));
	say(page, "          %s", graph);
}

static void print_facts(const struct kt_page *page, const struct kt_storm *storm)
{
	if (storm->device)
		say(page, "device    %s; driver %s%s%s", storm->device, storm->driver ?: "unknown",
		    storm->interface ? "; interface " : "", storm->interface ?: "");
	if (storm->affinity)
		say(page, "affinity  %s; effective %s", storm->affinity,
		    storm->effective_affinity ?: "unknown");
	print_timeline(page, storm);
	if (storm->gaps->count)
		say(page, "gaps      p1 %s, p50 %s, p99 %s, max %s", DURATION(storm->gap_p1_ns),
		    DURATION(storm->gap_p50_ns), DURATION(storm->gap_p99_ns),
		    DURATION(storm->gap_max_ns));
	if (!isnan(storm->handled_percent))
		say(page, "handled   %.1f%% of its interrupts", storm->handled_percent);
	if (storm->set_off_ns)
		say(page, "time      %s itself, and %s in what it set off", DURATION(storm->own_ns),
		    DURATION(storm->set_off_ns));
	else
		say(page, "time      %s", DURATION(storm->own_ns));
	if (storm->handed_off_ns)
		say(page, "ksoftirqd %s of that, in %" PRIu64 " runs",
		    DURATION(storm->handed_off_ns), storm->handed_off_runs);
}

static void print_storm(const struct kt_page *page, const struct kt_result *result,
			const struct kt_storm *storm, size_t number)
{
	const struct kt_table *advice = &storm->parts[KT_PART_ADVICE];
	char heading[2 * KT_TITLE_MAX];

	snprintf(heading, sizeof(heading), "Storm %zu: %s %s %stook up to %.1f%% of CPU %" PRIu64,
		 number, storm->label.class, storm->label.title,
		 storm->is_unhandled ? "went unhandled, and " : "", storm->peak_percent,
		 storm->cpu);
	if (page->format == KT_FORMAT_HTML) {
		fprintf(page->out, "<details class=storm%s>", number == 1 ? " open" : "");
		kt_html_element(page->out, "summary", heading);
	} else {
		kt_print_heading(page, heading);
	}
	print_facts(page, storm);
	if (page->histograms)
		kt_print_histogram(page, storm->label.title, "gaps", storm->gaps);
	for (int part = 0; part < KT_STORM_PARTS; part++) {
		bool is_wanted = storm->parts[part].count;

		if (part == KT_PART_TASKS)
			is_wanted = page->by != KT_BY_CGROUP &&
				    !(result->catalog->lacks & KT_LACKS_SWITCHES);
		else if (part == KT_PART_CGROUPS)
			is_wanted = page->by ? page->by & KT_BY_CGROUP : is_wanted;
		if (parts[part].heading && is_wanted)
			kt_print_table(page, parts[part].heading, &storm->parts[part],
				       parts[part].columns, kt_page_limit(page, LINES));
	}
	kt_print_heading(page, "What to try");
	for (size_t i = 0; i < advice->count; i++) {
		const struct kt_storm_line *line = kt_table_line(advice, i);

		say(page, "# %s", line->why);
		say(page, "%s", line->command);
	}
	if (page->format == KT_FORMAT_HTML)
		fputs("</details>\n", page->out);
}

static bool print_json(const struct kt_page *page, const struct kt_result *result,
		       const struct kt_storms *storms)
{
	bool ok = kt_json_head(page, result);
	struct kt_emit emit;

	fprintf(page->out, ",\"threshold_percent\":%.3f,\"storms\":[", storms->percent);
	for (size_t i = 0; ok && i < storms->table.count; i++) {
		const struct kt_storm *storm = kt_table_line(&storms->table, i);

		kt_emit_init(&emit, page->out, true);
		kt_emit_plain(&emit, i ? ",{" : "{");
		kt_json_fields(&emit, page, storms->table.fields, storm);
		ok = kt_emit_flush(&emit);
		for (int part = 0; ok && part < KT_STORM_PARTS; part++)
			ok = kt_json_table(page, parts[part].key, &storm->parts[part]);
		fputc('}', page->out);
	}
	fputc(']', page->out);
	return ok && kt_json_end(page);
}

bool kt_view_storm(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_storms_deinit) struct kt_storms storms = { 0 };
	const struct kt_storm *heaviest = &storms.heaviest;
	size_t shown;

	if (!kt_storms_init(&storms, page, result))
		return false;
	if (page->format == KT_FORMAT_JSON)
		return print_json(page, result, &storms);
	if (page->format == KT_FORMAT_TEXT)
		kt_print_head(page, result);
	shown = MIN(storms.table.count, kt_page_limit(page, STORMS));
	for (size_t i = 0; i < shown; i++)
		print_storm(page, result, kt_table_line(&storms.table, i), i + 1);
	if (shown < storms.table.count)
		fprintf(page->out, "\n(%zu more storms; --limit 0 shows all)\n",
			storms.table.count - shown);
	if (!shown) {
		kt_print_heading(page, "There is no storm");
		say(page, "No source took %g%% of a CPU in any second, or went mostly unhandled.",
		    storms.percent);
	}
	if (!shown && heaviest->label.title)
		say(page, "The heaviest, %s %s, took up to %.1f%% of CPU %" PRIu64 ".",
		    heaviest->label.class, heaviest->label.title, heaviest->peak_percent,
		    heaviest->cpu);
	if (page->format == KT_FORMAT_TEXT)
		kt_print_foot(page, result);
	return true;
}
