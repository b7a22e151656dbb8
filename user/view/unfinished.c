#include "view/unfinished.h"

#include "view/text.h"
#include "view/works.h"

#define WORTH_SHOWING (50 * KT_MS)
#define LINES 10

struct line {
	struct kt_work_label label;
	uint64_t cpu;
	uint64_t tid;
	const char *state;
	uint64_t age_ns;
	uint64_t older;
	const char *remark;
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__)

static const struct kt_field fields[] = {
	KT_WORK_LABEL_FIELDS(struct line),
	FIELD("cpu", "CPU", cpu, KT_ID, KT_ALWAYS),
	FIELD("tid", "TID", tid, KT_ID, KT_ALWAYS),
	FIELD("state", "STATE", state, KT_TEXT, KT_ALWAYS),
	FIELD("age_ns", "AGE", age_ns, KT_DURATION, KT_ALWAYS),
	FIELD("began_earlier", "", older, KT_FLAG, KT_ALWAYS),
	FIELD("remark", "BEGAN", remark, KT_TEXT, KT_TEXT_ONLY),
	{ 0 },
};

static bool is_wanted(const struct kt_result *result, unsigned int classes,
		      const struct kt_unfinished *open)
{
	const struct kt_filter *filter = result->filter;
	const struct kt_work *work;

	if (open->cpu != KT_NONE && !kt_cpus_select(&filter->cpus, open->cpu))
		return false;
	if (open->work == KT_NONE)
		return classes & KT_BIT(KT_CLASS_SCHED) &&
		       kt_filter_name(filter, open->thread.comm) &&
		       kt_filter_thread(filter, result->catalog, &open->thread, open->cgroup);
	work = &result->catalog->works.at[open->work];
	return classes & KT_BIT(kt_form_class(work->form)) && kt_filter_work(filter, work);
}

bool kt_unfinished_init(struct kt_table *table, const struct kt_page *page,
			const struct kt_result *result, unsigned int classes)
{
	static const char *const states[] = { "running", "off_cpu", "waiting", "held" };

	*table = KT_TABLE_OF(struct line, fields);
	kt_vec_each(open, &result->tally->unfinished) {
		struct line *line;

		if ((page->format == KT_FORMAT_TEXT && open->age_ns < WORTH_SHOWING) ||
		    !is_wanted(result, classes, open))
			continue;
		line = kt_table_reach(table, table->count);
		if (!line)
			return false;
		*line = (struct line){
			.cpu = open->cpu == KT_NONE ? KT_UNKNOWN : open->cpu,
			.tid = open->thread.tid ? open->thread.tid : KT_UNKNOWN,
			.state = states[open->state],
			.age_ns = open->age_ns,
			.older = open->older,
			.remark = open->older ? "before tracing" : NULL,
		};
		if (open->work == KT_NONE ?
			    !kt_label_thread(&line->label, result->catalog, &open->thread) :
			    !kt_label_work(&line->label, result->catalog, open->work))
			return false;
	}
	kt_table_sort(table, (const char *const[]){ "age_ns", NULL });
	return true;
}

void kt_unfinished_print(const struct kt_page *page, const struct kt_table *table)
{
	static const struct kt_text_column columns[] = {
		{ "class", 2 }, { "title" },  { "cpu", 1 },    { "tid", 3 },
		{ "state" },	{ "age_ns" }, { "remark", 4 }, { 0 },
	};

	if (table->count)
		kt_print_table(page, "Still open at the end", table, columns,
			       kt_page_limit(page, LINES));
}
