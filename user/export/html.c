#include "export/html.h"

#include <inttypes.h>

#include "base/units.h"
#include "export/timeline.h"
#include "view/groups.h"
#include "view/html.h"
#include "view/ledger.h"
#include "view/payers.h"
#include "view/unfinished.h"
#include "view/works.h"

#define LINES 300

#define FILE_OF(name) ".incbin \"user/export/page/" name "\"\n"
#define EMBED(symbol, files)                                              \
	extern const char symbol[] __attribute__((visibility("hidden"))); \
	__asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection")

EMBED(page_style, FILE_OF("style.css"));
EMBED(page_pictures, FILE_OF("pictures.html"));
EMBED(page_scripts, FILE_OF("data.js") FILE_OF("common.js") FILE_OF("timeline.js") FILE_OF("heat."
											   "js")
			    FILE_OF("flame.js") FILE_OF("functions.js") FILE_OF("main.js"));

struct report {
	struct kt_page page;
	const struct kt_result *result;
	struct kt_timeline *timeline;
};

static void destroy(void *self)
{
	kt_timeline_destroy(((struct report *)self)->timeline);
	free(self);
}

static void *create(const struct kt_page *page, const struct kt_result *result, uint64_t start)
{
	struct report *report = malloc(sizeof(*report));

	if (!report)
		return NULL;
	*report = (struct report){ *page, result, kt_timeline_create(result, start) };
	report->page.format = KT_FORMAT_HTML;
	if (report->timeline)
		return report;
	destroy(report);
	return NULL;
}

static bool on_event(void *self, const struct kt_replay *replay, const struct kt_event *event)
{
	return kt_timeline_event(((struct report *)self)->timeline, replay, event);
}

static bool on_span(void *self, const struct kt_span *span)
{
	return kt_timeline_span(((struct report *)self)->timeline, span);
}

static bool on_count(void *self, const struct kt_counted *counted)
{
	return kt_timeline_count(((struct report *)self)->timeline, counted);
}

/* What a view would print to a terminal, as an element for each line. */
static bool put_printed(const struct kt_page *page, const struct kt_result *result, const char *tag,
			void (*print)(const struct kt_page *, const struct kt_result *))
{
	KT_AUTO_FREE char *text = NULL;
	size_t size;
	struct kt_page plain = { open_memstream(&text, &size), page->title, .width = KT_NO_LIMIT };

	if (!plain.out)
		return false;
	print(&plain, result);
	if (fclose(plain.out))
		return false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			kt_html_element(page->out, tag, line);
	return true;
}

static bool put_head(const struct kt_page *page, const struct kt_result *result)
{
	const struct kt_intern *notes = &result->catalog->notes;

	fputs("<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
	      "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
	      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
	      "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
	      "<link rel=icon href='data:,'>\n",
	      page->out);
	if (!put_printed(page, result, "title", kt_print_head))
		return false;
	fprintf(page->out,
		"<style>\n%s</style>\n<nav><b>ktoll</b><a href=#overview>Overview</a>"
		"<a href=#tables>Tables</a><a href=#time>Timeline</a><a href=#stacks>Flame "
		"graph</a>"
		"<button id=theme>Light or dark</button></nav>\n<main><section id=overview>\n",
		page_style);
	if (!put_printed(page, result, "h1", kt_print_head) ||
	    !put_printed(page, result, "p class=loss", kt_print_foot))
		return false;
	if (result->truncated)
		kt_html_element(page->out, "p class=loss", "The recording ends early.");
	for (uint32_t i = 0; i < notes->strings.count; i++)
		kt_html_element(page->out, "p class=note", kt_intern_at(notes, i));
	return true;
}

static bool put_overview(const struct kt_page *page, const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table ledger = { 0 };

	if (!kt_ledger_init(&ledger, result))
		return false;
	if (!ledger.count)
		kt_html_element(page->out, "p class=absent",
				result->sources ? "There are no task switches here, so there is no "
						  "ledger, and no table of tasks." :
						  "There are no spans here, so there is no ledger, "
						  "no storm and no table. ktoll record traces "
						  "them.");
	fputs("<div id=ledger>", page->out);
	if (ledger.count && !kt_ledger_print(page, &ledger, result->catalog->lacks, KT_NO_LIMIT))
		return false;
	fputs("</div><div id=storms>", page->out);
	if (result->sources && !kt_view_storm(page, result))
		return false;
	fputs("</div></section>\n", page->out);
	return true;
}

static bool put_tables(const struct kt_page *page, const struct kt_result *result)
{
	static const struct kt_text_column columns[] = {
		{ "class" },	   { "title" },	      { "count" },	 { "self_ns" },
		{ "percent" },	   { "p50_ns" },      { "p99_ns" },	 { "max_wall_ns" },
		{ "wait.p50_ns" }, { "wait.p99_ns" }, { "wait.max_ns" }, { 0 },
	};
	KT_CLEANUP(kt_payers_deinit) struct kt_payers payers = { 0 };
	KT_CLEANUP(kt_table_deinit) struct kt_table open = { 0 };
	KT_CLEANUP(kt_works_deinit) struct kt_works works = { 0 };
	size_t limit = kt_page_limit(page, LINES);

	if (!kt_works_init_of_kernel(&works, result) ||
	    !kt_payers_init(&payers, result, 0,
			    (const char *const[]){ "toll_ns", "self_ns", NULL }) ||
	    !kt_unfinished_init(&open, page, result, ~0U))
		return false;
	fputs("<div id=works>", page->out);
	kt_print_table(page, "Kernel work", &works.table, columns, limit);
	fputs("</div><div id=tasks>", page->out);
	if (payers.tasks.count)
		kt_payers_print_tasks(page, "Tasks", &payers, limit);
	fputs("</div><div id=cgroups>", page->out);
	if (payers.cgroups.count)
		kt_payers_print_cgroups(page, "Cgroups", &payers, limit);
	fputs("</div>", page->out);
	if (payers.cgroups.count > 1) {
		kt_blames_print_tolls(page, &payers.blames, limit);
		kt_payers_print_waits(page, &payers, limit);
	}
	kt_unfinished_print(page, &open);
	return true;
}

/* Returns the node of its leaf, from 1; or KT_NONE when memory runs out. */
static uint32_t add_nodes(struct kt_intern *nodes, const struct kt_grouped *stack)
{
	uint32_t node = 0;

	for (uint32_t i = stack->depth; i--; node++) {
		node = kt_intern(nodes, (uint32_t[]){ node, stack->sites[i] }, 2 * sizeof(node));
		if (node == KT_NONE)
			break;
	}
	return node;
}

static void emit_groups(struct kt_emit *emit, const struct kt_groups *groups)
{
	kt_emit_array(emit, "groups");
	for (uint32_t number = 0; number < groups->all.strings.count; number++) {
		const struct kt_group *group = kt_group(groups, number);

		kt_emit_element(emit, group->event_number);
		kt_emit_element(emit, group->cpu + 1);
		kt_emit_element(emit, group->pid + 1);
		kt_emit_name(emit, group->work);
		kt_emit_name(emit, group->comm);
		kt_emit_name(emit, group->cgroup_name);
	}
	kt_emit_close(emit, ']');
}

static bool emit_profile(struct kt_emit *emit, const char *key, const struct kt_result *result,
			 uint32_t first)
{
	const struct kt_profile *profile = result->profile;
	KT_CLEANUP(kt_intern_clear) struct kt_intern nodes = { 0 };
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups;
	struct kt_grouped stack;

	kt_groups_init(&groups, result,
		       (kt_by_every_label(result->catalog) & ~KT_BY_THREAD) | KT_BY_PROCESS |
			       KT_BY_COMM,
		       KT_NONE);
	kt_emit_key(emit, key);
	kt_emit_open(emit, '{');
	kt_emit_pair(emit, "first", first);
	kt_emit_pair(emit, "timed", profile->timed_event);
	kt_emit_array(emit, "stacks");
	while (kt_groups_next(&groups, &stack)) {
		uint32_t node = add_nodes(&nodes, &stack);

		if (node == KT_NONE)
			return false;
		kt_emit_element(emit, stack.number);
		kt_emit_element(emit, stack.group);
		kt_emit_element(emit, node);
		kt_emit_element(emit, stack.samples.count);
		kt_emit_element(emit, stack.samples.weight);
	}
	kt_emit_close(emit, ']');
	kt_emit_array(emit, "nodes");
	for (uint32_t node = 0; node < nodes.strings.count; node++) {
		const uint32_t *pair = kt_intern_at(&nodes, node);

		kt_emit_element(emit, node - pair[0]);
		kt_emit_element(emit, pair[1]);
	}
	kt_emit_close(emit, ']');
	kt_emit_array(emit, "sites");
	for (uint32_t site = 0; site < profile->frames.sites.strings.count; site++) {
		kt_emit_name(emit, kt_frames_site(&profile->frames, site)->function);
		kt_emit_name(emit, kt_frames_site(&profile->frames, site)->object);
	}
	kt_emit_close(emit, ']');
	kt_emit_array(emit, "events");
	for (uint32_t event = 0; event < profile->options.sampling.event_count; event++)
		kt_emit_name(emit, profile->options.sampling.events[event].name);
	kt_emit_close(emit, ']');
	emit_groups(emit, &groups);
	kt_emit_close(emit, '}');
	return !groups.out_of_memory;
}

/* JSON has that sign only in its strings, where it could end the element. */
static ssize_t write_in_script(void *out, const char *bytes, size_t size)
{
	for (const char *end = bytes + size, *sign; bytes < end; bytes = sign + 1) {
		sign = memchr(bytes, '<', end - bytes) ?: end;
		fwrite(bytes, 1, sign - bytes, out);
		fputs(sign < end ? "\\u003c" : "", out);
	}
	return (ssize_t)size;
}

static bool put_data(struct report *report)
{
	KT_AUTO_FCLOSE FILE *out = fopencookie(report->page.out, "w",
					       (cookie_io_functions_t){ .write = write_in_script });
	const struct kt_result *result = report->result, *baseline = result->baseline;
	const struct kt_profile *profile = result->profile;
	struct kt_emit emit;

	kt_emit_init(&emit, out, true);
	kt_emit_open(&emit, '{');
	if (!out || !kt_timeline_emit(report->timeline, &emit) ||
	    (profile && !emit_profile(&emit, "profile", result, kt_profile_first_event(profile))) ||
	    (profile && baseline &&
	     !emit_profile(&emit, "baseline", baseline,
			   kt_profile_counterpart(profile, baseline->profile))))
		return false;
	kt_emit_close(&emit, '}');
	return kt_emit_flush(&emit);
}

static bool print(void *self)
{
	struct report *report = self;
	const struct kt_result *result = report->result;
	const struct kt_page *page = &report->page;

	/* Naming can add notes. */
	if ((result->profile && !kt_frames_name(&result->profile->frames)) ||
	    !put_head(page, result) || !put_overview(page, result))
		return false;
	fputs("<section id=tables>\n", page->out);
	if (result->sources && !put_tables(page, result))
		return false;
	fprintf(page->out, "</section>\n%s</main>\n<script id=data type=application/json>",
		page_pictures);
	if (!put_data(report))
		return false;
	fprintf(page->out, "</script>\n<script>\n'use strict';\n%s</script>\n</html>\n",
		page_scripts);
	return true;
}

const struct kt_picture kt_html = { create, destroy, print, on_event, on_span, on_count };
