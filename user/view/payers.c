#include "view/payers.h"

#include <string.h>

#include "view/json.h"
#include "view/text.h"

struct line {
	uint64_t pid;
	uint64_t tid;
	const char *comm;
	struct kt_cgroup_label cgroup;
	uint64_t threads;
	struct kt_thread_tally sum;
	double percent;
	uint64_t behind_ns;
	uint64_t max_wait_ns;
	uint64_t p50_wait_ns;
	uint64_t p99_wait_ns;
	const struct kt_dist *waits;
	struct kt_waited waited;
};

#define FIELD(...) KT_FIELD(struct line, __VA_ARGS__)
#define CHARGE(key, title, charge) FIELD(key, title, sum.charges[charge], KT_DURATION, KT_ALWAYS)
#define BEHIND(key, kind) CHARGE("behind." key, "", KT_CHARGE_BEHIND_NS + (kind)-1)
#define WAITED(member, title) FIELD("waited." #member, title, waited.member, KT_DURATION, KT_ALWAYS)
#define BILL_FIELDS                                                                                \
	CHARGE("self_ns", "SELF", KT_CHARGE_SELF_NS),                                              \
		CHARGE("wait_ns", "WAIT", KT_CHARGE_WAIT_NS),                                      \
		CHARGE("toll_ns", "TOLL", KT_CHARGE_TOLL_NS),                                      \
		CHARGE("inline_ns", "INLINE", KT_CHARGE_INLINE_NS),                                \
		FIELD("behind_ns", "BEHIND", behind_ns, KT_DURATION, KT_ALWAYS),                   \
		BEHIND("irq_thread_ns", KT_THREAD_IRQ), BEHIND("ksoftirqd_ns", KT_THREAD_SOFTIRQ), \
		BEHIND("worker_ns", KT_THREAD_WORKER),                                             \
		FIELD("percent", "%CPU", percent, KT_PERCENT, KT_TEXT_ONLY),                       \
		FIELD("waits", "WAITS", sum.charges[KT_CHARGE_WAITS], KT_NUMBER, KT_ALWAYS),       \
		FIELD("max_wait_ns", "WAIT MAX", max_wait_ns, KT_DURATION, KT_ALWAYS),             \
		FIELD("max_wait_end_ns", "", sum.wait_peak.end, KT_TIME, KT_TEXT_ONLY)

static const struct kt_field task_fields[] = {
	FIELD("pid", "PID", pid, KT_ID, KT_ALWAYS),
	FIELD("tid", "TID", tid, KT_ID, KT_ALWAYS),
	FIELD("comm", "COMMAND", comm, KT_TEXT, KT_ALWAYS),
	KT_CGROUP_FIELDS(struct line, cgroup, "cgroup", "CGROUP"),
	FIELD("threads", "THREADS", threads, KT_NUMBER, KT_IF_KNOWN),
	BILL_FIELDS,
	FIELD("runs", "RUNS", sum.runs, KT_NUMBER, KT_ALWAYS),
	{ 0 },
};

static const struct kt_field cgroup_fields[] = {
	FIELD("path", "", cgroup.path, KT_TEXT, KT_ALWAYS),
	FIELD("name", "CGROUP", cgroup.name, KT_TEXT, KT_ALWAYS),
	BILL_FIELDS,
	FIELD("p50_wait_ns", "WAIT P50", p50_wait_ns, KT_DURATION, KT_ALWAYS),
	FIELD("p99_wait_ns", "WAIT P99", p99_wait_ns, KT_DURATION, KT_ALWAYS),
	WAITED(own_ns, "OWN"),
	WAITED(neighbours_ns, "NEIGHBOURS"),
	WAITED(kernel_ns, "KERNEL"),
	WAITED(idle_ns, "IDLE"),
	WAITED(throttled_ns, "THROTTLED"),
	FIELD("wait_histogram", "WAITS", waits, KT_HISTOGRAM, KT_ALWAYS),
	{ 0 },
};

static void derive(struct line *line, const struct kt_result *result)
{
	const uint64_t *charges = line->sum.charges;

	line->percent = kt_percent(charges[KT_CHARGE_SELF_NS], kt_result_duration(result));
	line->max_wait_ns = charges[KT_CHARGE_WAITS] ? line->sum.wait_peak.ns : KT_UNKNOWN;
	line->behind_ns = 0;
	for (int i = 0; i < KT_BEHIND; i++)
		line->behind_ns += charges[KT_CHARGE_BEHIND_NS + i];
}

static void mark_unknown(struct line *line, unsigned int lacks)
{
	uint64_t *charges = line->sum.charges;

	if (lacks & KT_LACKS_IRQS && lacks & KT_LACKS_SOFTIRQS)
		charges[KT_CHARGE_TOLL_NS] = charges[KT_CHARGE_INLINE_NS] = KT_UNKNOWN;
	if (!(lacks & KT_LACKS_WAKEUPS))
		return;
	charges[KT_CHARGE_WAIT_NS] = charges[KT_CHARGE_WAITS] = KT_UNKNOWN;
	for (int i = 0; i < KT_BEHIND; i++)
		charges[KT_CHARGE_BEHIND_NS + i] = KT_UNKNOWN;
	line->behind_ns = line->max_wait_ns = line->p50_wait_ns = line->p99_wait_ns = KT_UNKNOWN;
	line->waits = NULL;
	line->waited =
		(struct kt_waited){ KT_UNKNOWN, KT_UNKNOWN, KT_UNKNOWN, KT_UNKNOWN, KT_UNKNOWN };
}

/* The number of the line that a thread goes to. Threads outside our pid namespace have no pid. */
static uint32_t line_number(struct kt_intern *groups, const struct kt_table *table,
			    const struct kt_thread_tally *thread, unsigned int by)
{
	if (by & KT_BY_PROCESS && thread->id.pid)
		return kt_intern(groups, &(uint64_t){ (uint64_t)thread->id.pid << 8 }, 8);
	if (by)
		return kt_intern(groups, thread->id.comm, strlen(thread->id.comm));
	return table->count;
}

static bool add_tasks(struct kt_table *table, const struct kt_result *result, unsigned int by)
{
	KT_CLEANUP(kt_intern_clear) struct kt_intern groups = { 0 };

	kt_vec_each(thread, &result->tally->threads) {
		struct kt_cgroup_label cgroup = kt_label_cgroup(result->catalog, thread->cgroup);
		struct line *line;
		uint32_t number;

		/* Otherwise the name is that of some kernel work. */
		if ((result->filter->classes & KT_BIT(KT_CLASS_SCHED) &&
		     !kt_filter_name(result->filter, thread->id.comm)) ||
		    !kt_filter_thread(result->filter, result->catalog, &thread->id, thread->cgroup))
			continue;
		number = line_number(&groups, table, thread, by);
		line = number == KT_NONE ? NULL : kt_table_reach(table, number);
		if (!line)
			return false;
		line->cgroup = !line->comm || line->cgroup.path == cgroup.path ?
				       cgroup :
				       (struct kt_cgroup_label){ 0 };
		if (!line->comm || thread->id.tid == thread->id.pid)
			line->comm = thread->id.comm;
		line->pid = thread->id.pid && by != KT_BY_COMM ? thread->id.pid : KT_UNKNOWN;
		line->tid = thread->id.tid && !by ? thread->id.tid : KT_UNKNOWN;
		line->threads = by ? line->threads + 1 : KT_UNKNOWN;
		kt_thread_tally_merge(&line->sum, thread);
		derive(line, result);
	}
	return true;
}

static bool add_cgroups(struct kt_table *table, const struct kt_result *result,
			const struct kt_blames *blames)
{
	static const uint64_t nothing[KT_CHARGES];

	kt_map_each(const struct kt_cgroup_tally, cgroup, &result->tally->cgroups) {
		const struct kt_waited *waited = kt_map_find(&blames->waited, cgroup->cgroup);
		struct line *line;

		if (!memcmp(cgroup->charges, nothing, sizeof(nothing)) ||
		    !kt_filter_cgroup(result->filter, result->catalog, cgroup->cgroup))
			continue;
		line = kt_table_reach(table, table->count);
		if (!line)
			return false;
		line->cgroup = kt_label_cgroup(result->catalog, cgroup->cgroup);
		if (waited)
			line->waited = *waited;
		memcpy(line->sum.charges, cgroup->charges, sizeof(cgroup->charges));
		line->sum.wait_peak = cgroup->wait.peak;
		line->p50_wait_ns = kt_dist_percentile(&cgroup->wait, 50);
		line->p99_wait_ns = kt_dist_percentile(&cgroup->wait, 99);
		line->waits = &cgroup->wait;
		derive(line, result);
	}
	return true;
}

bool kt_payers_init(struct kt_payers *payers, const struct kt_result *result, unsigned int by,
		    const char *const *sort)
{
	unsigned int lacks = result->catalog->lacks;

	payers->tasks = KT_TABLE_OF(struct line, task_fields);
	payers->cgroups = KT_TABLE_OF(struct line, cgroup_fields);
	if (!kt_blames_init(&payers->blames, result))
		return false;
	if (lacks & KT_LACKS_SWITCHES)
		return true;
	if (!add_tasks(&payers->tasks, result,
		       by & KT_BY_THREAD ? 0 : by & (KT_BY_PROCESS | KT_BY_COMM)) ||
	    (!(lacks & KT_LACKS_CGROUPS) &&
	     !add_cgroups(&payers->cgroups, result, &payers->blames)))
		return false;
	for (size_t i = 0; i < payers->tasks.count; i++)
		mark_unknown(kt_table_line(&payers->tasks, i), lacks);
	for (size_t i = 0; i < payers->cgroups.count; i++)
		mark_unknown(kt_table_line(&payers->cgroups, i), lacks);
	kt_table_sort(&payers->tasks, sort);
	kt_table_sort(&payers->cgroups, sort);
	return true;
}

void kt_payers_deinit(struct kt_payers *payers)
{
	kt_table_deinit(&payers->tasks);
	kt_table_deinit(&payers->cgroups);
	kt_blames_deinit(&payers->blames);
}

bool kt_payers_json(const struct kt_page *page, const struct kt_payers *payers)
{
	return kt_json_table(page, "tasks", &payers->tasks) &&
	       kt_payers_json_of_cgroups(page, payers);
}

bool kt_payers_json_of_cgroups(const struct kt_page *page, const struct kt_payers *payers)
{
	return kt_json_table(page, "cgroups", &payers->cgroups) &&
	       kt_json_table(page, "tolls", &payers->blames.tolls) &&
	       kt_json_table(page, "neighbours", &payers->blames.neighbours);
}

void kt_payers_print_tasks(const struct kt_page *page, const char *heading,
			   const struct kt_payers *payers, size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "pid" },
		{ "tid", 2 },
		{ "comm" },
		{ "threads", 3 },
		{ "percent", 1 },
		{ "self_ns" },
		{ "toll_ns" },
		{ "inline_ns", 4 },
		{ "wait_ns" },
		{ "behind_ns", 5 },
		{ "max_wait_ns", 6 },
		{ "cgroup_name", 7 },
		{ 0 },
	};

	kt_print_table(page, heading, &payers->tasks, columns, limit);
}

void kt_payers_print_histograms(const struct kt_page *page, const struct kt_payers *payers,
				size_t limit)
{
	for (size_t i = 0; page->histograms && i < MIN(limit, payers->cgroups.count); i++) {
		const struct line *line = kt_table_line(&payers->cgroups, i);

		kt_print_histogram(page, line->cgroup.name, "run-queue wait", line->waits);
	}
}

void kt_payers_print_cgroups(const struct kt_page *page, const char *heading,
			     const struct kt_payers *payers, size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "name" },	      { "percent", 1 },
		{ "self_ns" },	      { "toll_ns" },
		{ "inline_ns", 3 },   { "wait_ns" },
		{ "behind_ns", 4 },   { "waited.throttled_ns", 3 },
		{ "p50_wait_ns", 6 }, { "p99_wait_ns", 2 },
		{ "max_wait_ns", 5 }, { 0 },
	};

	kt_print_table(page, heading, &payers->cgroups, columns, limit);
	kt_payers_print_histograms(page, payers, limit);
}

void kt_payers_print_waits(const struct kt_page *page, const struct kt_payers *payers, size_t limit)
{
	static const struct kt_text_column columns[] = {
		{ "name" },
		{ "wait_ns", 2 },
		{ "p50_wait_ns", 4 },
		{ "p99_wait_ns" },
		{ "waited.own_ns" },
		{ "waited.neighbours_ns" },
		{ "waited.throttled_ns" },
		{ "waited.kernel_ns", 1 },
		{ "waited.idle_ns", 3 },
		{ 0 },
	};

	kt_print_table(page, "Why cgroups waited", &payers->cgroups, columns, limit);
	kt_blames_print_neighbours(page, &payers->blames, limit);
}
