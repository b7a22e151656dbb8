#include <errno.h>
#include <fnmatch.h>

#include "capture/offer.h"
#include "cli/cli.h"
#include "view/json.h"
#include "view/text.h"

struct line {
	const char *name;
	const char *kind;
	const char *status;
	const char *detail;
};

static const struct kt_field fields[] = {
	KT_FIELD(struct line, "name", "EVENT", name, KT_TEXT, KT_ALWAYS),
	KT_FIELD(struct line, "kind", "KIND", kind, KT_TEXT, KT_ALWAYS),
	KT_FIELD(struct line, "status", "HERE", status, KT_TEXT, KT_ALWAYS),
	KT_FIELD(struct line, "detail", "ALSO", detail, KT_TEXT, KT_IF_KNOWN),
	{ 0 },
};

static const char *const kinds[KT_EVENT_KINDS][2] = {
	{ "hardware", "hw" }, { "software", "sw" }, { "cache", "hwcache" },
	{ "pmu", "pmu" },     { "raw", "raw" },	    { "tracepoint", "tp" },
};

static int kind_named(const char *word)
{
	for (int kind = 0; kind < KT_EVENT_KINDS; kind++)
		if (!strcasecmp(word, kinds[kind][0]) || !strcasecmp(word, kinds[kind][1]))
			return kind;
	return -1;
}

static bool is_wanted(const struct kt_patterns *words, const struct kt_offered *event)
{
	kt_vec_each(word, &words->list)
		if (kind_named(*word) >= 0 ?
			    kind_named(*word) == (int)event->kind :
			    strcasestr(event->name, *word) ||
				    !fnmatch(*word, event->name, FNM_CASEFOLD) ||
				    (event->kind <= KT_KIND_SOFTWARE && event->detail &&
				     !strcasecmp(*word, event->detail)))
			return true;
	return !words->list.count;
}

static bool wants_tracepoints(const struct kt_patterns *words)
{
	kt_vec_each(word, &words->list)
		if (kind_named(*word) < 0 || kind_named(*word) == KT_KIND_TRACEPOINT)
			return true;
	return !words->list.count;
}

/* Tracepoints are not tried, as closing each takes the kernel tens of milliseconds. */
static const char *try_event(const struct kt_offered *event)
{
	KT_CLEANUP(kt_catalog_deinit) struct kt_catalog notes = { 0 };
	KT_CLEANUP(kt_specs_deinit) struct kt_specs specs = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	struct kt_opening opening;
	struct kt_error ignored;

	if (event->kind == KT_KIND_TRACEPOINT ||
	    (event->kind == KT_KIND_RAW && strchr(event->name, '/')))
		return "works";
	if (!kt_specs_parse(&specs, event->kind == KT_KIND_RAW ? "r11" : event->name, &ignored))
		return "not supported";
	opening = (struct kt_opening){ specs.list.at, specs.list.at->attr };
	opening.attr.disabled = true;
	if (opening.spec->only_whole_cpus)
		fd = kt_event_open(&opening, KT_ANY_TASK, (int)strtol(opening.spec->cpus, NULL, 10),
				   -1, 0, &notes);
	else
		fd = kt_event_open(&opening, 0, -1, -1, 0, &notes);
	if (fd >= 0)
		return opening.spec->only_whole_cpus ? "with -a" : "works";
	return kt_event_is_unsupported(errno) ? "not supported" : "with sudo";
}

static bool add_lines(struct kt_table *table, const struct kt_offer *offer,
		      const struct kt_patterns *words, size_t *hidden)
{
	for (int kind = 0; kind < KT_EVENT_KINDS; kind++)
		kt_vec_each(event, &offer->events) {
			const char *status = (int)event->kind == kind && is_wanted(words, event) ?
						     try_event(event) :
						     NULL;
			struct line *line;

			if (status && !words->list.count && !strcmp(status, "not supported"))
				status = NULL, ++*hidden;
			if (!status)
				continue;
			line = kt_table_reach(table, table->count);
			if (!line)
				return false;
			*line = (struct line){ event->name, kinds[kind][0], status, event->detail };
		}
	return true;
}

static bool list(struct cli_request *request, struct kt_error *error)
{
	static const struct kt_text_column columns[] = {
		{ "name" }, { "kind", 1 }, { "status" }, { "detail", 2 }, { 0 }
	};
	KT_CLEANUP(kt_table_deinit) struct kt_table table = KT_TABLE_OF(struct line, fields);
	KT_CLEANUP(kt_offer_deinit) struct kt_offer offer = { 0 };
	KT_AUTO_CLOSE int tracefs = wants_tracepoints(&request->words) ? kt_tracefs_open(error) :
									 -1;
	struct kt_page *page = &request->page;
	char nearest[256];
	size_t hidden = 0;

	if (tracefs < 0 && wants_tracepoints(&request->words))
		cli_say("note: %s", error->text);
	if (!kt_offer_add_counters(&offer) ||
	    (tracefs >= 0 && !kt_offer_add_tracepoints(&offer, tracefs, "*")) ||
	    !add_lines(&table, &offer, &request->words, &hidden))
		return kt_no_memory(error);
	if (!table.count && request->words.list.count && kind_named(request->words.list.at[0]) < 0)
		return kt_fail(error, "no event fits '%.100s'%s%s", request->words.list.at[0],
			       *kt_offer_nearest(&offer, request->words.list.at[0], nearest,
						 sizeof(nearest)) ?
				       "; the nearest: " :
				       "",
			       nearest);
	/* A name that is cut cannot be pasted. */
	page->width = KT_NO_LIMIT;
	if (page->format == KT_FORMAT_TEXT)
		kt_print_table(page, NULL, &table, columns, KT_NO_LIMIT);
	else if (!kt_json_bare_head(page) || !kt_json_table(page, "events", &table) ||
		 !kt_json_end(page))
		return kt_no_memory(error);
	if (!cli_flush(page->out, error))
		return false;
	if (hidden)
		cli_say("note: %zu events that this machine lacks are left out; ktoll list hw "
			"cache shows them",
			hidden);
	return true;
}

static int run(struct cli_request *request)
{
	struct kt_error error;

	if (list(request, &error) || !*error.text)
		return CLI_DONE;
	cli_say("%s", error.text);
	return CLI_FAILED;
}

const struct cli_command cli_list = {
	.name = "list",
	.job = "the events that -e takes, and which of them work here",
	.example = "sudo ktoll list sw 'sched:*'",
	.topic = "events",
	.words = " [hw|sw|cache|pmu|raw|tracepoint|PATTERN]...",
	.groups = CLI_JSON,
	.run = run,
};
