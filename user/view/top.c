/* The top view: the ledger, the tasks and the cgroups. */
#include "view/json.h"
#include "view/ledger.h"
#include "view/payers.h"
#include "view/text.h"
#include "view/unfinished.h"

#define LINES 20

bool kt_view_top(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table ledger = { 0 }, open = { 0 };
	KT_CLEANUP(kt_payers_deinit) struct kt_payers payers = { 0 };
	size_t limit = kt_page_limit(page, LINES);

	if (!kt_ledger_init(&ledger, result) ||
	    !kt_payers_init(&payers, result, page->by, page->sort) ||
	    !kt_unfinished_init(&open, page, result, result->filter->classes))
		return false;
	if (page->format == KT_FORMAT_JSON)
		return kt_json_head(page, result) && kt_json_table(page, "cpus", &ledger) &&
		       kt_payers_json(page, &payers) && kt_json_table(page, "unfinished", &open) &&
		       kt_json_end(page);
	kt_print_head(page, result);
	if (!kt_ledger_print(page, &ledger, result->catalog->lacks, KT_NO_LIMIT))
		return false;
	if (page->by != KT_BY_CGROUP)
		kt_payers_print_tasks(page, "Tasks", &payers, limit);
	if (page->by ? page->by & KT_BY_CGROUP : !(result->catalog->lacks & KT_LACKS_CGROUPS))
		kt_payers_print_cgroups(page, "Cgroups", &payers, limit);
	if (kt_is_about_cgroups(page, result->filter)) {
		kt_blames_print_tolls(page, &payers.blames, limit);
		kt_payers_print_waits(page, &payers, limit);
	}
	kt_unfinished_print(page, &open);
	kt_print_foot(page, result);
	return true;
}
