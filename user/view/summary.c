/* The summary view: one page that joins all the others. */
#include "view/hotspots.h"
#include "view/json.h"
#include "view/ledger.h"
#include "view/payers.h"
#include "view/text.h"
#include "view/unfinished.h"
#include "view/works.h"

#define CPU_LINES 16
#define WORK_LINES 10
#define SHORT_LINES 5
#define FUNCTIONS_A_WORK 3

struct parts {
	struct kt_table ledger;
	struct kt_works works;
	struct kt_table hotspots;
	struct kt_payers payers;
	struct kt_table open;
};

static void parts_deinit(struct parts *parts)
{
	kt_table_deinit(&parts->ledger);
	kt_works_deinit(&parts->works);
	kt_table_deinit(&parts->hotspots);
	kt_payers_deinit(&parts->payers);
	kt_table_deinit(&parts->open);
}

static void print_worst(const struct kt_page *page, const char *heading, struct kt_table table,
			const char *key, const struct kt_text_column *columns)
{
	const struct kt_field *field = kt_field_find(table.fields, key);

	kt_table_sort(&table, (const char *const[]){ key, NULL });
	table.count = MIN(table.count, kt_page_limit(page, SHORT_LINES));
	while (table.count && !kt_field_is_known(field, kt_table_line(&table, table.count - 1)))
		table.count--;
	kt_print_table(page, heading, &table, columns, KT_NO_LIMIT);
}

static void print_works(const struct kt_page *page, struct kt_works *works)
{
	static const struct kt_text_column heaviest[] = {
		{ "class", 3 },	      { "title" },	 { "cpu" },	     { "count" },
		{ "self_ns" },	      { "percent", 5 },	 { "p50_ns", 2 },    { "p99_ns" },
		{ "wait.p50_ns", 4 }, { "wait.p99_ns" }, { "workqueue", 6 }, { 0 },
	};
	static const struct kt_text_column longest[] = {
		{ "class", 2 },	   { "title" },		  { "cpu" },
		{ "max_wall_ns" }, { "max_start_ns", 1 }, { 0 },
	};
	static const struct kt_text_column latest[] = {
		{ "class", 2 },
		{ "title" },
		{ "cpu" },
		{ "wait.max_ns" },
		{ "wait.max_start_ns", 1 },
		{ 0 },
	};
	size_t limit = kt_page_limit(page, WORK_LINES);

	kt_print_table(page, "Heaviest kernel work", &works->table, heaviest, limit);
	kt_works_print_histograms(page, works, limit, true, true);
	print_worst(page, "Longest single runs", works->table, "max_wall_ns", longest);
	print_worst(page, "Longest single waits", works->table, "wait.max_ns", latest);
}

/* The hottest functions of the most sampled works, each as a share of its work's samples. */
static bool print_insides(const struct kt_page *page, const struct kt_result *result,
			  const struct kt_table *hotspots)
{
	static const struct kt_text_column columns[] = {
		{ "work" }, { "samples", 1 }, { "percent" }, { "function" }, { 0 },
	};
	KT_CLEANUP(kt_table_deinit) struct kt_table works = { 0 };
	KT_CLEANUP(kt_table_deinit)
	struct kt_table shown = KT_TABLE_OF(struct kt_hotspot, hotspots->fields);

	if (!kt_hotspots_init(&works, result, KT_BY_WORK, KT_NONE))
		return false;
	for (size_t w = 0; w < MIN(works.count, kt_page_limit(page, SHORT_LINES)); w++) {
		const struct kt_hotspot *work = kt_table_line(&works, w);
		size_t left = kt_page_limit(page, FUNCTIONS_A_WORK);

		for (size_t i = 0; i < hotspots->count && left; i++) {
			const struct kt_hotspot *spot = kt_table_line(hotspots, i);
			struct kt_hotspot *line;

			if (spot->group.work != work->group.work || !spot->samples)
				continue;
			line = kt_table_reach(&shown, shown.count);
			if (!line)
				return false;
			*line = *spot;
			line->percent = kt_percent(spot->weight, work->weight);
			left--;
		}
	}
	kt_print_table(page, "What ran inside", &shown, columns, KT_NO_LIMIT);
	return true;
}

static bool print_text(const struct kt_page *page, const struct kt_result *result,
		       struct parts *parts)
{
	bool has_tasks = !(result->catalog->lacks & KT_LACKS_SWITCHES);
	bool of_cgroups = kt_is_about_cgroups(page, result->filter);
	size_t limit = kt_page_limit(page, SHORT_LINES);

	kt_print_head(page, result);
	if (has_tasks && !kt_ledger_print(page, &parts->ledger, result->catalog->lacks,
					  kt_page_limit(page, CPU_LINES)))
		return false;
	print_works(page, &parts->works);
	if (result->profile && !print_insides(page, result, &parts->hotspots))
		return false;
	has_tasks &= (page->by & (KT_BY_CGROUP | KT_BY_THREAD | KT_BY_PROCESS | KT_BY_COMM)) !=
		     KT_BY_CGROUP;
	if (has_tasks)
		kt_payers_print_tasks(page, "Who paid", &parts->payers, limit);
	if (of_cgroups || parts->payers.cgroups.count > 1)
		kt_payers_print_cgroups(page, has_tasks ? NULL : "Who paid", &parts->payers, limit);
	if (of_cgroups) {
		kt_blames_print_tolls(page, &parts->payers.blames, limit);
		kt_payers_print_waits(page, &parts->payers, limit);
	}
	kt_unfinished_print(page, &parts->open);
	kt_print_foot(page, result);
	return true;
}

bool kt_view_summary(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(parts_deinit) struct parts parts = { 0 };
	unsigned int by = page->by & (KT_BY_CLASS | KT_BY_WORK | KT_BY_CPU);

	if (!kt_ledger_init(&parts.ledger, result) ||
	    !kt_works_init(&parts.works, result, by ? by : KT_BY_WORK | KT_BY_CPU) ||
	    !kt_payers_init(&parts.payers, result, page->by,
			    (const char *const[]){ "toll_ns", "self_ns", NULL }) ||
	    !kt_unfinished_init(&parts.open, page, result, ~0U) ||
	    (result->profile &&
	     !kt_hotspots_init(&parts.hotspots, result, KT_BY_WORK | KT_BY_FUNCTION, KT_NONE)))
		return false;
	kt_table_sort(&parts.works.table, page->sort);
	if (page->format == KT_FORMAT_TEXT)
		return print_text(page, result, &parts);
	return kt_json_head(page, result) && kt_json_table(page, "cpus", &parts.ledger) &&
	       kt_json_table(page, "rows", &parts.works.table) &&
	       kt_payers_json(page, &parts.payers) &&
	       kt_json_table(page, "functions", &parts.hotspots) &&
	       kt_json_table(page, "unfinished", &parts.open) && kt_json_end(page);
}
