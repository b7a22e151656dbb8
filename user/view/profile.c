/* The profile view. */
#include "view/folded.h"
#include "view/hotspots.h"
#include "view/json.h"
#include "view/text.h"

#define LINES 25

static bool print_by(const struct kt_page *page, const struct kt_result *result,
		     const char *heading, unsigned int by)
{
	static const struct kt_text_column of_functions[] = {
		{ "percent" }, { "total_percent", 2 }, { "samples", 1 }, { "cpu" }, { "work" },
		{ "comm" },    { "function" },	       { "object", 3 },	 { 0 },
	};
	static const struct kt_text_column of_groups[] = {
		{ "percent" }, { "samples" }, { "inferred", 1 }, { "cpu" }, { "work" },
		{ "comm" },    { 0 },
	};
	KT_CLEANUP(kt_table_deinit) struct kt_table table = { 0 };

	if (!kt_hotspots_init(&table, result, by))
		return false;
	kt_table_sort(&table, page->sort);
	kt_print_table(page, heading, &table, by & KT_BY_FUNCTION ? of_functions : of_groups,
		       kt_page_limit(page, LINES));
	return true;
}

static bool print_json(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table table = { 0 };

	if (!kt_hotspots_init(&table, result,
			      page->by ? page->by : KT_BY_WORK | KT_BY_CPU | KT_BY_FUNCTION))
		return false;
	kt_table_sort(&table, page->sort);
	return kt_json_head(page, result) && kt_json_table(page, "rows", &table) &&
	       kt_json_end(page);
}

bool kt_view_profile(const struct kt_page *page, const struct kt_result *result)
{
	bool ok;

	if (page->format == KT_FORMAT_FOLDED)
		return kt_folded_print(page, result);
	if (page->format == KT_FORMAT_JSON)
		return print_json(page, result);
	kt_print_head(page, result);
	if (page->by)
		ok = print_by(page, result, NULL, page->by);
	else
		ok = print_by(page, result, "By work", KT_BY_WORK) &&
		     print_by(page, result, "By CPU", KT_BY_CPU) &&
		     print_by(page, result, "By function", KT_BY_FUNCTION);
	kt_print_foot(page, result);
	return ok;
}
