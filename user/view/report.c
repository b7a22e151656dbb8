/* The report and latency views: one table of work, with the columns of run time or of wait. */
#include "view/json.h"
#include "view/payers.h"
#include "view/text.h"
#include "view/unfinished.h"
#include "view/works.h"

static const struct kt_text_column run_columns[] = {
	{ "class", 3 },
	{ "title" },
	{ "tid", 2 },
	{ "cpu" },
	{ "count" },
	{ "self_ns" },
	{ "percent", 5 },
	{ "wall_ns", 1 },
	{ "off_cpu_ns", 8 },
	{ "p50_ns", 4 },
	{ "p99_ns", 2 },
	{ "max_wall_ns" },
	{ "wait.p99_ns", 5 },
	{ "declined", 7 },
	{ "line_count", 11 },
	{ "max_start_ns", 6 },
	{ "max_end_ns", 10 },
	{ "workqueue", 9 },
	{ 0 },
};

static const struct kt_text_column wait_columns[] = {
	{ "class", 3 },
	{ "title" },
	{ "tid", 2 },
	{ "cpu" },
	{ "wait.count" },
	{ "wait.mean_ns" },
	{ "wait.p50_ns", 4 },
	{ "wait.p99_ns", 1 },
	{ "wait.max_ns" },
	{ "wait.total_ns", 6 },
	{ "wait.held_ns", 7 },
	{ "wait.max_start_ns", 5 },
	{ "wait.max_end_ns", 9 },
	{ "workqueue", 8 },
	{ 0 },
};

/* A line whose every wait is unknown has nothing to show in the text of latency. */
static void keep_those_that_waited(struct kt_table *table)
{
	struct kt_work_line *lines = kt_table_line(table, 0);
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++)
		if (lines[i].wait.total_ns != KT_UNKNOWN)
			lines[kept++] = lines[i];
	table->count = kept;
}

static bool print_totals(const struct kt_page *page, const struct kt_result *result,
			 const struct kt_text_column *columns)
{
	KT_CLEANUP(kt_works_deinit) struct kt_works totals = { 0 };

	if (!kt_works_init(&totals, result, KT_BY_CLASS))
		return false;
	kt_table_sort(&totals.table, page->sort);
	kt_print_table(page, "Totals", &totals.table, columns, KT_NO_LIMIT);
	return true;
}

static bool show(const struct kt_page *page, const struct kt_result *result, bool waits)
{
	const struct kt_text_column *columns = waits ? wait_columns : run_columns;
	KT_CLEANUP(kt_works_deinit) struct kt_works works = { 0 };
	KT_CLEANUP(kt_table_deinit) struct kt_table open = { 0 };
	KT_CLEANUP(kt_payers_deinit) struct kt_payers payers = { 0 };
	size_t limit = kt_page_limit(page, KT_NO_LIMIT);
	bool of_cgroups = kt_is_about_cgroups(page, result->filter);

	if (!kt_works_init(&works, result, page->by & ~KT_BY_CGROUP ?: KT_BY_WORK | KT_BY_CPU) ||
	    (of_cgroups &&
	     !kt_payers_init(&payers, result, KT_BY_COMM,
			     (const char *const[]){ waits ? "wait_ns" : "toll_ns", NULL })) ||
	    !kt_unfinished_init(&open, page, result, result->filter->classes))
		return false;
	kt_table_sort(&works.table, page->sort);
	if (page->format == KT_FORMAT_JSON)
		return kt_json_head(page, result) && kt_json_table(page, "rows", &works.table) &&
		       (!of_cgroups || kt_payers_json_of_cgroups(page, &payers)) &&
		       kt_json_table(page, "unfinished", &open) && kt_json_end(page);
	if (waits && works.table.count)
		keep_those_that_waited(&works.table);
	kt_print_head(page, result);
	if (page->by == KT_BY_CGROUP)
		works.table.count = 0;
	else
		kt_print_table(page, NULL, &works.table, columns, limit);
	if (page->totals && !print_totals(page, result, columns))
		return false;
	kt_works_print_histograms(page, &works, limit, !waits, waits);
	if (of_cgroups && waits) {
		kt_payers_print_waits(page, &payers, limit);
		kt_payers_print_histograms(page, &payers, limit);
	} else if (of_cgroups) {
		kt_blames_print_tolls(page, &payers.blames, limit);
	}
	kt_unfinished_print(page, &open);
	kt_print_foot(page, result);
	return true;
}

bool kt_view_report(const struct kt_page *page, const struct kt_result *result)
{
	return show(page, result, false);
}

bool kt_view_latency(const struct kt_page *page, const struct kt_result *result)
{
	return show(page, result, true);
}
