#include "view/works.h"

#include <inttypes.h>

#include "view/text.h"

#define FIELD(...) KT_FIELD(struct kt_work_line, __VA_ARGS__)

static const struct kt_field fields[] = {
	KT_WORK_LABEL_FIELDS(struct kt_work_line),
	FIELD("cpu", "CPU", cpu, KT_ID, KT_ALWAYS),
	FIELD("pid", "PID", pid, KT_ID, KT_IF_KNOWN),
	FIELD("tid", "TID", tid, KT_ID, KT_IF_KNOWN),
	FIELD("address", "ADDRESS", function, KT_ADDRESS, KT_IF_KNOWN),
	FIELD("workqueue", "WORKQUEUE", queue, KT_TEXT, KT_IF_KNOWN),
	FIELD("other_workqueues", "OTHERS", other_queues, KT_FLAG, KT_IF_KNOWN),
	FIELD("count", "COUNT", wall.count, KT_NUMBER, KT_ALWAYS),
	FIELD("wall_ns", "WALL", wall.total_ns, KT_DURATION, KT_ALWAYS),
	FIELD("self_ns", "SELF", self_ns, KT_DURATION, KT_ALWAYS),
	FIELD("percent", "%CPU", percent, KT_PERCENT, KT_TEXT_ONLY),
	FIELD("mean_ns", "AVG", wall.mean_ns, KT_DURATION, KT_TEXT_ONLY),
	FIELD("p50_ns", "P50", wall.p50_ns, KT_DURATION, KT_ALWAYS),
	FIELD("p99_ns", "P99", wall.p99_ns, KT_DURATION, KT_ALWAYS),
	FIELD("max_wall_ns", "MAX", wall.max_ns, KT_DURATION, KT_ALWAYS),
	FIELD("max_start_ns", "MAX START", wall.max_start, KT_TIME, KT_ALWAYS),
	FIELD("max_end_ns", "MAX END", wall.max_end, KT_TIME, KT_ALWAYS),
	FIELD("histogram", "RUN TIMES", wall.dist, KT_HISTOGRAM, KT_ALWAYS),
	FIELD("on_cpu_ns", "ON CPU", on_cpu_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("off_cpu_ns", "OFF CPU", off_cpu_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("handled", "HANDLED", handled, KT_NUMBER, KT_IF_KNOWN),
	FIELD("declined", "DECLINED", declined, KT_NUMBER, KT_IF_KNOWN),
	FIELD("line_count", "LINE", line_count, KT_NUMBER, KT_IF_KNOWN),
	FIELD("line_unhandled", "UNHANDLED", line_unhandled, KT_NUMBER, KT_IF_KNOWN),
	FIELD("wait.count", "WAITS", wait.count, KT_NUMBER, KT_ALWAYS),
	FIELD("wait.total_ns", "WAIT", wait.total_ns, KT_DURATION, KT_ALWAYS),
	FIELD("wait.mean_ns", "WAIT AVG", wait.mean_ns, KT_DURATION, KT_TEXT_ONLY),
	FIELD("wait.p50_ns", "WAIT P50", wait.p50_ns, KT_DURATION, KT_ALWAYS),
	FIELD("wait.p99_ns", "WAIT P99", wait.p99_ns, KT_DURATION, KT_ALWAYS),
	FIELD("wait.max_ns", "WAIT MAX", wait.max_ns, KT_DURATION, KT_ALWAYS),
	FIELD("wait.max_start_ns", "MAX START", wait.max_start, KT_TIME, KT_ALWAYS),
	FIELD("wait.max_end_ns", "MAX END", wait.max_end, KT_TIME, KT_ALWAYS),
	FIELD("wait.histogram", "WAITS", wait.dist, KT_HISTOGRAM, KT_ALWAYS),
	FIELD("wait.held_ns", "HELD", held_ns, KT_DURATION, KT_IF_KNOWN),
	FIELD("wait.for_worker_ns", "FOR WORKER", for_worker_ns, KT_DURATION, KT_IF_KNOWN),
	{ 0 },
};

static uint64_t known_id(uint32_t id)
{
	return id == KT_NONE ? KT_UNKNOWN : id;
}

bool kt_label_work(struct kt_work_label *label, struct kt_catalog *catalog, uint32_t number)
{
	const struct kt_work *work = &catalog->works.at[number];
	char title[KT_TITLE_MAX];

	*label = (struct kt_work_label){
		.class = kt_class_name(kt_form_class(work->form)),
		.name = work->name,
		.title = kt_intern_text(&catalog->texts, kt_work_title(work, title)),
		.form = kt_form_name(work->form),
		.irq = known_id(work->irq),
	};
	return label->title;
}

bool kt_label_thread(struct kt_work_label *label, struct kt_catalog *catalog,
		     const struct kt_identity *id)
{
	const char *comm = kt_intern_text(&catalog->texts, id->comm);

	*label = (struct kt_work_label){ kt_class_name(KT_CLASS_SCHED), comm, comm,
					 kt_form_name(KT_FORM_THREAD), KT_UNKNOWN };
	return comm;
}

static struct kt_dist_line sum_up(uint64_t count, uint64_t total_ns, struct kt_peak peak,
				  const struct kt_dist *dist)
{
	return (struct kt_dist_line){
		.count = count,
		.total_ns = total_ns,
		.mean_ns = kt_mean(total_ns, count),
		.p50_ns = dist ? kt_dist_percentile(dist, 50) : KT_UNKNOWN,
		.p99_ns = dist ? kt_dist_percentile(dist, 99) : KT_UNKNOWN,
		.max_ns = count ? peak.ns : KT_UNKNOWN,
		.max_start = count && peak.end ? peak.end - peak.ns : KT_UNKNOWN,
		.max_end = count && peak.end ? peak.end : KT_UNKNOWN,
		.dist = dist,
	};
}

static struct kt_work_line *add_line(struct kt_works *works, const struct kt_result *result,
				     uint64_t self_ns)
{
	struct kt_work_line *line = kt_table_reach(&works->table, works->table.count);

	if (!line)
		return NULL;
	kt_line_clear(fields, line);
	line->self_ns = self_ns;
	line->percent = kt_percent(self_ns, kt_result_duration(result));
	return line;
}

static void add_details(struct kt_work_line *line, const struct kt_work *work,
			const struct kt_work_tally *sum, unsigned int lacks)
{
	line->function = work->function ? work->function : KT_UNKNOWN;
	line->queue = work->queue;
	line->other_queues = work->queue ? work->other_queues : KT_UNKNOWN;
	if (work->form == KT_FORM_HANDLER) {
		line->handled = sum->sums[KT_SUM_HANDLED];
		line->declined = kt_elapsed(line->handled, sum->wall.count);
	}
	if (!(lacks & KT_LACKS_SWITCHES) &&
	    (work->form == KT_FORM_WORK || work->form == KT_FORM_IRQ_THREAD ||
	     sum->sums[KT_SUM_OFF_CPU_NS])) {
		line->off_cpu_ns = sum->sums[KT_SUM_OFF_CPU_NS];
		line->on_cpu_ns = kt_elapsed(line->off_cpu_ns, sum->wall.total_ns);
	}
	if (kt_form_class(work->form) == KT_CLASS_WORKQUEUE && sum->wait.count &&
	    !(lacks & KT_LACKS_QUEUEING)) {
		line->held_ns = sum->sums[KT_SUM_HELD_NS];
		line->for_worker_ns = kt_elapsed(line->held_ns, sum->wait.total_ns);
	}
}

struct irq_line {
	uint64_t count;
	uint64_t unhandled;
};

static uint64_t line_key(const struct kt_work *work, uint32_t cpu)
{
	return (uint64_t)work->irq << 32 | (uint16_t)cpu;
}

static bool add_work(struct kt_works *works, const struct kt_result *result, unsigned int by,
		     const struct kt_work_tally *sum, const struct kt_map *irq_lines)
{
	const struct kt_work *work = &result->catalog->works.at[sum->work];
	const struct irq_line *irq_line = kt_map_find(irq_lines, line_key(work, sum->cpu));
	struct kt_work_line *line = add_line(works, result, sum->sums[KT_SUM_SELF_NS]);

	if (!line)
		return false;
	line->cpu = known_id(sum->cpu);
	line->wall = sum_up(sum->wall.count + sum->sums[KT_SUM_MERGED], sum->wall.total_ns,
			    sum->wall.peak, &sum->wall);
	line->wait = sum_up(sum->wait.count, sum->wait.count ? sum->wait.total_ns : KT_UNKNOWN,
			    sum->wait.peak, &sum->wait);
	if (by & KT_BY_CLASS)
		line->label.class = kt_class_name(kt_form_class(work->form));
	if (!(by & KT_BY_WORK))
		return true;
	add_details(line, work, sum, result->catalog->lacks);
	if (irq_line && work->form == KT_FORM_HANDLER) {
		line->line_count = irq_line->count;
		line->line_unhandled = irq_line->unhandled;
	}
	return kt_label_work(&line->label, result->catalog, sum->work);
}

/* A thread has sums and maxima, over all CPUs. */
static bool add_thread(struct kt_works *works, const struct kt_result *result,
		       const struct kt_thread_tally *thread)
{
	const uint64_t *charges = thread->charges;
	struct kt_work_line *line = add_line(works, result, charges[KT_CHARGE_SELF_NS]);
	bool waited = (charges[KT_CHARGE_WAITS] || charges[KT_CHARGE_WAIT_NS]) &&
		      !(result->catalog->lacks & KT_LACKS_WAKEUPS);

	if (!line)
		return false;
	line->pid = thread->id.pid;
	line->tid = thread->id.tid;
	line->wall = sum_up(thread->runs, thread->wall_ns, thread->run_peak, NULL);
	line->wait = sum_up(waited ? charges[KT_CHARGE_WAITS] : 0,
			    waited ? charges[KT_CHARGE_WAIT_NS] : KT_UNKNOWN, thread->wait_peak,
			    NULL);
	return kt_label_thread(&line->label, result->catalog, &thread->id);
}

static bool add_threads(struct kt_works *works, const struct kt_result *result, unsigned int by)
{
	struct kt_thread_tally all = { 0 };
	struct kt_work_line *line;

	kt_vec_each(thread, &result->tally->threads) {
		if (!kt_filter_name(result->filter, thread->id.comm) ||
		    !kt_filter_thread(result->filter, result->catalog, &thread->id, thread->cgroup))
			continue;
		if (!(by & KT_BY_WORK))
			kt_thread_tally_merge(&all, thread);
		else if (!add_thread(works, result, thread))
			return false;
	}
	if (by & KT_BY_WORK)
		return true;
	if (!add_thread(works, result, &all))
		return false;
	line = kt_table_line(&works->table, works->table.count - 1);
	line->label = (struct kt_work_label){ .class = line->label.class, .irq = KT_UNKNOWN };
	line->pid = line->tid = KT_UNKNOWN;
	return true;
}

static bool add_up(struct kt_works *works, struct kt_map *places, uint64_t group, uint32_t cpu,
		   const struct kt_work_tally *row)
{
	size_t *place = kt_map_get(places, group << 32 | cpu);
	struct kt_work_tally *sum;

	if (!place)
		return false;
	if (!*place) {
		if (!kt_vec_push(&works->sums,
				 (struct kt_work_tally){ .work = row->work, .cpu = cpu }))
			return false;
		*place = works->sums.count;
	}
	sum = &works->sums.at[*place - 1];
	for (int i = 0; i < KT_SUMS; i++)
		sum->sums[i] += row->sums[i];
	kt_dist_merge(&sum->wall, &row->wall);
	kt_dist_merge(&sum->wait, &row->wait);
	return true;
}

bool kt_works_init(struct kt_works *works, const struct kt_result *result, unsigned int by)
{
	KT_CLEANUP(kt_map_clear) struct kt_map places = KT_MAP_OF(size_t);
	KT_CLEANUP(kt_map_clear) struct kt_map irq_lines = KT_MAP_OF(struct irq_line);

	*works = (struct kt_works){ .table = KT_TABLE_OF(struct kt_work_line, fields) };
	kt_vec_each(row, &result->tally->works) {
		const struct kt_work *work = &result->catalog->works.at[row->work];
		uint32_t cpu = by & KT_BY_CPU ? row->cpu : KT_NONE;
		uint64_t group = by & KT_BY_CLASS ? kt_form_class(work->form) : 0;

		if (!kt_cpus_select(&result->filter->cpus, row->cpu))
			continue;
		if (work->irq != KT_NONE) {
			struct irq_line *irq_line = kt_map_get(&irq_lines, line_key(work, cpu));

			if (!irq_line)
				return false;
			irq_line->count += row->sums[KT_SUM_LINE];
			irq_line->unhandled += row->sums[KT_SUM_LINE_UNHANDLED];
		}
		if (kt_filter_work(result->filter, work) &&
		    !add_up(works, &places, by & KT_BY_WORK ? row->work : group, cpu, row))
			return false;
	}
	kt_vec_each(sum, &works->sums)
		if (!add_work(works, result, by, sum, &irq_lines))
			return false;
	return !(result->filter->classes & KT_BIT(KT_CLASS_SCHED)) ||
	       result->catalog->lacks & KT_LACKS_SWITCHES || add_threads(works, result, by);
}

bool kt_works_init_of_kernel(struct kt_works *works, const struct kt_result *result)
{
	struct kt_filter filter = *result->filter;
	struct kt_result of_kernel = *result;

	filter.classes &= KT_KERNEL_CLASSES;
	of_kernel.filter = &filter;
	if (!kt_works_init(works, &of_kernel, KT_BY_WORK))
		return false;
	kt_table_sort(&works->table, (const char *const[]){ "self_ns", NULL });
	return true;
}

void kt_works_deinit(struct kt_works *works)
{
	kt_table_deinit(&works->table);
	kt_vec_free(&works->sums);
}

void kt_works_print_histograms(const struct kt_page *page, const struct kt_works *works,
			       size_t limit, bool of_wall, bool of_wait)
{
	for (size_t i = 0; page->histograms && i < MIN(limit, works->table.count); i++) {
		const struct kt_work_line *line = kt_table_line(&works->table, i);
		const struct kt_work_label *label = &line->label;
		char name[2 * KT_TITLE_MAX], cpu[32] = "";

		if (line->cpu != KT_UNKNOWN)
			snprintf(cpu, sizeof(cpu), " on CPU %" PRIu64, line->cpu);
		snprintf(name, sizeof(name), "%s %s%s", label->class ? label->class : "all",
			 label->title ? label->title : "work", cpu);
		if (of_wall)
			kt_print_histogram(page, name, "wall time", line->wall.dist);
		if (of_wait)
			kt_print_histogram(page, name, "wait", line->wait.dist);
	}
}
