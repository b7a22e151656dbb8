#include "cli/cli.h"
#include "cli/values.h"
#include "view/groups.h"

static const struct cli_sort_key sort_keys[] = {
	{ "self", "period" },	   { "total", "total_period" },
	{ "overhead", "period" },  { "work", "work" },
	{ "cpu", "cpu" },	   { "cgroup", "cgroup" },
	{ "comm", "comm" },	   { "pid", "pid" },
	{ "tid", "tid" },	   { "dso", "object" },
	{ "object", "object" },	   { "function", "function" },
	{ "symbol", "function" },  { "sym", "function" },
	{ "srcline", "location" }, { 0 },
};

static void plan(struct cli_request *request, struct kt_live_plan *plan)
{
	request->filter.command_only = cli_is_about_command(request);
	plan->probes.needs = KT_NEED_SWITCHES | KT_NEED_TASKS;
	plan->sampling.data_addresses |= !!(request->page.by & (KT_BY_DATA | KT_BY_DATA_ADDRESS));
	cli_plan_samples(request, plan);
}

/* As in perf report, a key to sort by also sets lines apart, and the heaviest come first. */
static void group_by_sort_keys(struct kt_page *page)
{
	bool chose_groups = page->by;
	size_t kept = 0;

	for (size_t i = 0; page->sort[i]; i++) {
		unsigned int by = cli_by_named(page->sort[i]);

		page->by |= by;
		if (!by || chose_groups)
			page->sort[kept++] = page->sort[i];
	}
	page->sort[kept] = NULL;
}

static int run(struct cli_request *request)
{
	struct kt_page *page = &request->page;

	group_by_sort_keys(page);
	page->branches = request->sampling.branches;
	if (!!page->tree + page->branches + !!request->baseline > 1 ||
	    (page->format == KT_FORMAT_FOLDED && (page->tree || page->branches))) {
		cli_say("--tree, --diff and branches are three views, and only --diff can be "
			"folded; choose one");
		return CLI_USAGE;
	}
	return request->baseline ? cli_compare(request) : cli_run_view(request);
}

const struct cli_command cli_profile = {
	.name = "profile",
	.job = "sampled stacks, each under the work that it landed in",
	.example = "sudo ktoll profile --call-graph dwarf --format folded -- make",
	.topic = "profiles",
	.groups = CLI_VIEW | CLI_TABLES | CLI_SAMPLES | CLI_EVENTS | CLI_SAMPLED_EVENTS |
		  CLI_PROFILE,
	.classes = KT_BIT(KT_CLASSES) - 1,
	.samples = KT_ALL_SAMPLES,
	.sort_keys = sort_keys,
	.sort = "self,total",
	.by = KT_BY_WORK | KT_BY_CPU | KT_BY_COMM | KT_BY_THREAD | KT_BY_PROCESS | KT_BY_CGROUP |
	      KT_BY_CODE | KT_BY_DATA | KT_BY_DATA_ADDRESS,
	.plan = plan,
	.print = kt_view_profile,
	.run = run,
};
