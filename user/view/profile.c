/* The profile view: tables of hotspots, a tree of calls, branches, or a comparison. */
#include <float.h>

#include "view/branches.h"
#include "view/folded.h"
#include "view/hotspots.h"
#include "view/json.h"
#include "view/text.h"
#include "view/tree.h"

#define LINES 25
/* Of a tree in text, unless the user gives a limit. */
#define TREE_PERCENT 0.5
#define CODE_COLUMNS { "function" }, { "location" }, { "object", 3 }, { 0 },

static bool goes_by_total(const struct kt_page *page)
{
	return page->sort[0] && !strcmp(page->sort[0], "total_period");
}

static void drop_below(struct kt_table *table, const char *key, double least)
{
	const struct kt_field *field = kt_field_find(table->fields, key);
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++)
		if (KT_VALUE(double, field, kt_table_line(table, i)) >= least)
			memmove(kt_table_line(table, kept++), kt_table_line(table, i),
				table->line_size);
	table->count = kept;
}

static bool build(struct kt_table *table, const struct kt_page *page,
		  const struct kt_result *result, unsigned int by, uint32_t event)
{
	const char *share = result->baseline			   ? "size_of_change" :
			    goes_by_total(page) && !page->branches ? "total_percent" :
								     "percent";

	if (page->tree)
		return kt_tree_init(table, result, by, event, page->tree == KT_BOTTOM_UP,
				    isnan(page->least_percent) ?
					    (page->format == KT_FORMAT_TEXT) * TREE_PERCENT :
					    page->least_percent);
	if (page->branches   ? !kt_branches_init(table, result, by, event) :
	    result->baseline ? !kt_hotspots_compare(table, result, by, goes_by_total(page)) :
			       !kt_hotspots_init(table, result, by, event))
		return false;
	if (page->only_self && !result->baseline)
		drop_below(table, "percent", DBL_MIN);
	if (!isnan(page->least_percent))
		drop_below(table, share, page->least_percent);
	/* They are in the order of their weight already, or of their change. */
	if (page->sort[0] &&
	    ((!result->baseline && !page->branches) || !strstr(page->sort[0], "period")))
		kt_table_sort(table, page->sort);
	return true;
}

static const struct kt_text_column *columns_of(const struct kt_page *page,
					       const struct kt_result *result, unsigned int by)
{
	static const struct kt_text_column
		of_code[] = { { "percent" },	 { "total_percent", 2 },
			      { "samples", 1 },	 { "self_ns", 5 },
			      { "total_ns", 4 }, { "blocked_ns", 4 },
			      KT_GROUP_COLUMNS,	 CODE_COLUMNS },
		of_self[] = { { "percent" },
			      { "samples", 1 },
			      { "self_ns", 2 },
			      KT_GROUP_COLUMNS,
			      CODE_COLUMNS },
		of_groups[] = { { "percent" }, { "samples" },	    { "inferred", 1 },
				{ "self_ns" }, { "blocked_ns", 2 }, KT_GROUP_COLUMNS,
				{ 0 } },
		of_self_changes[] = { { "old_percent" },
				      { "percent" },
				      { "change" },
				      KT_GROUP_COLUMNS,
				      CODE_COLUMNS },
		of_total_changes[] = { { "old_percent" },
				       { "total_percent" },
				       { "change" },
				       KT_GROUP_COLUMNS,
				       CODE_COLUMNS },
		of_tree[] = { { "total_percent" }, { "percent", 2 }, { "total_samples", 1 },
			      { "total_ns", 1 },   KT_GROUP_COLUMNS, { "indented" },
			      { "location" },	   { "object", 3 },  { 0 } },
		of_branches[] = { { "percent" },
				  { "branches" },
				  { "mispredicted", 1 },
				  KT_GROUP_COLUMNS,
				  { "from.function" },
				  { "from.location" },
				  { "from.object", 2 },
				  { "to.function" },
				  { "to.location" },
				  { "to.object", 2 },
				  { 0 } };

	if (page->tree || page->branches)
		return page->tree ? of_tree : of_branches;
	if (result->baseline)
		return goes_by_total(page) ? of_total_changes : of_self_changes;
	return !(by & KT_BY_CODE) ? of_groups : page->only_self ? of_self : of_code;
}

static bool print_by(const struct kt_page *page, const struct kt_result *result,
		     const char *heading, unsigned int by, uint32_t event)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table table = { 0 };

	if (!build(&table, page, result, by, event))
		return false;
	kt_print_table(page, heading, &table, columns_of(page, result, by),
		       kt_page_limit(page, page->tree || !isnan(page->least_percent) ? KT_NO_LIMIT :
										       LINES));
	return true;
}

static bool has_one_table(const struct kt_page *page, const struct kt_result *result)
{
	return page->by || page->tree || page->branches || result->baseline;
}

static unsigned int by_of(const struct kt_page *page)
{
	return page->by ?: KT_BY_FUNCTION;
}

static bool print_json(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table table = { 0 };

	return build(&table, page, result,
		     has_one_table(page, result) ? by_of(page) :
						   KT_BY_WORK | KT_BY_CPU | KT_BY_FUNCTION,
		     KT_NONE) &&
	       kt_json_head(page, result) && kt_json_table(page, "rows", &table) &&
	       kt_json_end(page);
}

static bool has_cpus(const struct kt_profile *profile)
{
	return !profile->counts.count ||
	       kt_profile_stack(profile, 0, &(uint32_t){ 0 })->cpu != KT_NO_CPU;
}

static bool print_event(const struct kt_page *page, const struct kt_result *result, uint32_t event)
{
	const struct kt_profile *profile = result->profile;
	bool has_work = profile->options.replay || !profile->options.sampling.foreign;

	if (has_one_table(page, result))
		return print_by(page, result, NULL, by_of(page), event);
	return print_by(page, result, has_work ? "By work" : "By command",
			has_work ? KT_BY_WORK : KT_BY_COMM, event) &&
	       (!has_cpus(profile) || print_by(page, result, "By CPU", KT_BY_CPU, event)) &&
	       (!profile->options.sampling.has_data_addresses ||
		print_by(page, result, "By the data's mapping", KT_BY_DATA, event)) &&
	       print_by(page, result, "By function", KT_BY_FUNCTION, event);
}

bool kt_view_profile(const struct kt_page *page, const struct kt_result *result)
{
	const struct kt_profile *profile = result->profile;
	uint32_t first = kt_profile_first_event(profile);
	char name[KT_TEXT_MAX];
	bool ok;

	if (page->format == KT_FORMAT_FOLDED)
		return kt_folded_print(page, result);
	if (result->baseline && kt_profile_total(profile, first).count < profile->samples)
		kt_catalog_note(result->catalog, "only the first event is compared; -e chooses "
						 "another");
	if (page->format == KT_FORMAT_JSON)
		return print_json(page, result);
	kt_print_head(page, result);
	ok = print_event(page, result, first);
	for (uint32_t event = 0; ok && !result->baseline && event < profile->totals.count;
	     event++) {
		if (event == first || !profile->totals.at[event].count)
			continue;
		kt_text_printable(name, profile->options.sampling.events[event].name, "",
				  KT_NO_LIMIT);
		fprintf(page->out, "\nSamples of %s\n", name);
		ok = print_event(page, result, event);
	}
	kt_print_foot(page, result);
	return ok;
}
