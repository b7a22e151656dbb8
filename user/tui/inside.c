#include "tui/inside.h"

#include "view/groups.h"
#include "view/works.h"

/* Of each table. Later ones share a line. */
#define LINES_MAX 65536

struct line {
	uint64_t tid;
	const char *name;
	const char *place;
	uint64_t samples;
	uint64_t toll_ns;
	uint64_t behind_ns;
	uint64_t amount;
	double percent;
};

#define FIELD(key, title, member, type) KT_FIELD(struct line, key, title, member, type, KT_ALWAYS)

static const struct kt_field fields[] = {
	FIELD("tid", "TID", tid, KT_ID),
	FIELD("function", "FUNCTION", name, KT_TEXT),
	FIELD("name", "NAME", name, KT_TEXT),
	FIELD("object", "OBJECT", place, KT_TEXT),
	FIELD("cgroup", "CGROUP", place, KT_TEXT),
	FIELD("class", "CLASS", place, KT_TEXT),
	FIELD("samples", "SAMPLES", samples, KT_NUMBER),
	FIELD("toll_ns", "TOLL", toll_ns, KT_DURATION),
	FIELD("behind_ns", "BEHIND", behind_ns, KT_DURATION),
	FIELD("amount", "", amount, KT_NUMBER),
	FIELD("share", "SHARE", percent, KT_PERCENT),
	FIELD("percent", "%CPU", percent, KT_PERCENT),
	{ 0 },
};

void kt_inside_add_histograms(struct kt_inside *inside, const struct kt_row_line *line)
{
	if (line->runs)
		kt_dist_merge(&inside->runs, line->runs);
	if (line->waits)
		kt_dist_merge(&inside->waits, line->waits);
}

bool kt_inside_open(struct kt_inside *inside, enum kt_tab tab, unsigned int by,
		    const struct kt_row_line *line)
{
	*inside = (struct kt_inside){ strdup(line->key), strdup(line->name), tab, by };
	inside->functions.table = inside->parties.table = KT_TABLE_OF(struct line, fields);
	kt_inside_add_histograms(inside, line);
	return inside->key && inside->name;
}

void kt_inside_close(struct kt_inside *inside)
{
	free(inside->key);
	free(inside->name);
	kt_intern_clear(&inside->functions.keys);
	kt_table_deinit(&inside->functions.table);
	kt_intern_clear(&inside->parties.keys);
	kt_table_deinit(&inside->parties.table);
	kt_intern_clear(&inside->texts);
	kt_vec_free(&inside->is_work);
	*inside = (struct kt_inside){ 0 };
}

/* The line with those names, which are copied. NULL when memory runs out. */
static struct line *line_of(struct kt_inside *inside, struct kt_named_lines *lines, uint64_t tid,
			    const char *name, const char *place)
{
	struct line key = { tid, kt_intern_text(&inside->texts, name),
			    place ? kt_intern_text(&inside->texts, place) : NULL };
	size_t size = offsetof(struct line, samples);
	struct line *line;
	uint32_t number;

	if (lines->table.count >= LINES_MAX && kt_intern_find(&lines->keys, &key, size) == KT_NONE)
		key = (struct line){ KT_UNKNOWN, KT_OTHER };
	number = key.name ? kt_intern(&lines->keys, &key, size) : KT_NONE;
	line = number == KT_NONE ? NULL : kt_table_reach(&lines->table, number);
	return line ? memcpy(line, &key, size) : NULL;
}

static bool is_the_row(const struct kt_inside *inside, const struct kt_row_line *line)
{
	return !strcmp(inside->key, kt_row_key((char[KT_TEXT_MAX]){ 0 }, inside->tab, line));
}

static bool is_the_work(struct kt_inside *inside, struct kt_catalog *catalog, uint32_t work)
{
	uint8_t *known = work < KT_DOING_BLOCKED ? kt_vec_reach(&inside->is_work, work) : NULL;
	struct kt_work_label label;

	if (known && !*known && kt_label_work(&label, catalog, work))
		*known = 1 + is_the_row(inside, &(struct kt_row_line){ .class = label.class,
								       label.title,
								       .pid = KT_UNKNOWN,
								       KT_UNKNOWN });
	return known && *known == 2;
}

static bool is_the_payer(const struct kt_inside *inside, const struct kt_catalog *catalog,
			 const struct kt_identity *id, const char *comm, uint32_t cgroup)
{
	bool is_task = inside->tab == KT_TAB_TASKS;

	return is_the_row(
		inside, &(struct kt_row_line){
				.name = comm,
				kt_label_cgroup(catalog, cgroup).path ?: "",
				.pid = is_task && id->pid && inside->by != KT_BY_COMM ? id->pid :
											KT_UNKNOWN,
				is_task && id->tid && !inside->by ? id->tid : KT_UNKNOWN });
}

bool kt_inside_add_blame(struct kt_inside *inside, const struct kt_result *result,
			 const struct kt_replayed_thread *thread, const struct kt_blamed *blamed)
{
	const struct kt_identity *id = &thread->reading.id;
	struct kt_catalog *catalog = result->catalog;
	struct kt_work_label label;
	struct line *line;

	if (inside->tab == KT_TAB_WORKS ?
		    !is_the_work(inside, catalog, blamed->taker) :
		    !is_the_payer(inside, catalog, id, id->comm, blamed->cgroup))
		return true;
	if (inside->tab == KT_TAB_WORKS)
		line = line_of(inside, &inside->parties, id->tid ?: KT_UNKNOWN, id->comm,
			       kt_label_cgroup(catalog, blamed->cgroup).name);
	else
		line = kt_label_work(&label, catalog, blamed->taker) ?
			       line_of(inside, &inside->parties, KT_UNKNOWN, label.title,
				       label.class) :
			       NULL;
	if (!line)
		return false;
	*(blamed->blame == KT_BLAME_TOLL ? &line->toll_ns : &line->behind_ns) += blamed->ns;
	line->amount += blamed->ns;
	return true;
}

bool kt_inside_add_samples(struct kt_inside *inside, const struct kt_result *result)
{
	KT_CLEANUP(kt_groups_deinit) struct kt_groups groups = { 0 };
	struct kt_grouped grouped;

	inside->duration_ns += kt_result_duration(result);
	if (!result->profile)
		return true;
	kt_groups_init(&groups, result, KT_BY_FUNCTION, kt_profile_first_event(result->profile));
	while (kt_groups_next(&groups, &grouped)) {
		const struct kt_stack *stack = grouped.stack;
		const struct kt_site *leaf;
		struct line *line;

		if (!grouped.depth ||
		    (inside->tab == KT_TAB_WORKS ?
			     !is_the_work(inside, result->catalog, stack->doing) :
			     stack->doing != KT_DOING_TASK ||
				     !is_the_payer(inside, result->catalog,
						   &(struct kt_identity){ .pid = stack->pid,
									  .tid = stack->tid },
						   stack->comm, stack->cgroup)))
			continue;
		leaf = kt_frames_site(&result->profile->frames, *grouped.sites);
		line = line_of(inside, &inside->functions, KT_UNKNOWN, leaf->function,
			       leaf->object);
		if (!line)
			return false;
		line->amount = line->samples += grouped.samples.count;
		inside->samples += grouped.samples.count;
	}
	return !groups.out_of_memory;
}

static bool print_lines(const struct kt_page *page, const char *heading,
			const struct kt_table *lines, uint64_t whole,
			const struct kt_text_column *columns)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table table = KT_TABLE_OF(struct line, fields);

	for (size_t i = 0; i < lines->count; i++) {
		struct line *line = kt_table_reach(&table, i);

		if (!line)
			return false;
		*line = *(const struct line *)kt_table_line(lines, i);
		line->percent = kt_percent(line->amount, whole);
	}
	kt_table_sort(&table, (const char *const[]){ "amount", NULL });
	table.count = MIN(table.count, page->limit);
	kt_print_table(page, heading, &table, columns, KT_NO_LIMIT);
	if (table.count < lines->count)
		fprintf(page->out, "(%zu more)\n", lines->count - table.count);
	return true;
}

bool kt_inside_print_tables(const struct kt_page *page, const struct kt_inside *inside)
{
	static const struct kt_text_column functions[] = {
		{ "samples" }, { "share" }, { "function" }, { "object", 1 }, { 0 }
	};
	static const struct kt_text_column victims[] = { { "tid" },	{ "name" },
							 { "toll_ns" }, { "behind_ns" },
							 { "percent" }, { "cgroup", 1 },
							 { 0 } };
	static const struct kt_text_column takers[] = { { "class", 1 }, { "name" },
							{ "toll_ns" },	{ "behind_ns" },
							{ "percent" },	{ 0 } };
	bool is_work = inside->tab == KT_TAB_WORKS;

	return print_lines(page, "What ran inside", &inside->functions.table, inside->samples,
			   functions) &&
	       print_lines(page, is_work ? "Who paid" : "What took its time",
			   &inside->parties.table, inside->duration_ns, is_work ? victims : takers);
}

bool kt_inside_print_histograms(const struct kt_page *page, const struct kt_inside *inside)
{
	kt_print_histogram(page, inside->name, "wall time", &inside->runs);
	kt_print_histogram(page, inside->name, "wait", &inside->waits);
	return true;
}
