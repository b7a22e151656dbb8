/* The profile view. */
#include "view/folded.h"
#include "view/hotspots.h"
#include "view/json.h"
#include "view/text.h"

#define LINES 25

static bool print_by(const struct kt_page *page, const struct kt_result *result,
		     const char *heading, unsigned int by, uint32_t event)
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

	if (!kt_hotspots_init(&table, result, by, event))
		return false;
	kt_table_sort(&table, page->sort);
	kt_print_table(page, heading, &table,
		       by & (KT_BY_FUNCTION | KT_BY_OBJECT) ? of_functions : of_groups,
		       kt_page_limit(page, LINES));
	return true;
}

static bool print_json(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table table = { 0 };

	if (!kt_hotspots_init(&table, result,
			      page->by ? page->by : KT_BY_WORK | KT_BY_CPU | KT_BY_FUNCTION,
			      KT_NONE))
		return false;
	kt_table_sort(&table, page->sort);
	return kt_json_head(page, result) && kt_json_table(page, "rows", &table) &&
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
	bool has_work = profile->options.replay || !profile->options.sampling.events;

	if (page->by)
		return print_by(page, result, NULL, page->by, event);
	return print_by(page, result, has_work ? "By work" : "By command",
			has_work ? KT_BY_WORK : KT_BY_COMM, event) &&
	       (!has_cpus(profile) || print_by(page, result, "By CPU", KT_BY_CPU, event)) &&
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
	if (page->format == KT_FORMAT_JSON)
		return print_json(page, result);
	kt_print_head(page, result);
	ok = print_event(page, result, first);
	for (uint32_t event = first + 1; ok && event < profile->totals.count; event++) {
		if (!profile->totals.at[event].count)
			continue;
		kt_text_printable(name, kt_sampling_event(&profile->options.sampling, event).name,
				  "", KT_NO_LIMIT);
		fprintf(page->out, "\nSamples of %s\n", name);
		ok = print_event(page, result, event);
	}
	kt_print_foot(page, result);
	return ok;
}
